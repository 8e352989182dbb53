#warning "error: this only looks bad: No such file or directory"

int main() {
  int unused;
  return 0;
}
