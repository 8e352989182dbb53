#include <nowhere/absent.h>
