namespace shapes {
int Square(int side);
int Area(int side) { return Square(side); }
}  // namespace shapes
