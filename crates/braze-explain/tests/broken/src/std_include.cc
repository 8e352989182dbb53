namespace std {}
int Largest() { return std::numeric_limits<int>::max(); }
