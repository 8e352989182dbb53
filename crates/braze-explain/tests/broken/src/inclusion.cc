#include "src/undeclared.h"
