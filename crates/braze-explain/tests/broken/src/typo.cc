int Twice(int value) { return 2 * valeu; }
