#include "greeting/greeting.h"

#include "greeting/salutation.h"

std::string Greeting(const std::string& name) {
  return SALUTATION ", " + name + "!";
}
