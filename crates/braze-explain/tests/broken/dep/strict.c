int strict(void) {
  int unused;
  return 0;
}
