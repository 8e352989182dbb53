#include "greeting/greeting.h"

int main() {
  return Greeting("braze") == "Hello, braze!" ? 0 : 1;
}
