namespace shapes {
int Area(int side);
}

int main() { return shapes::Area(0); }
