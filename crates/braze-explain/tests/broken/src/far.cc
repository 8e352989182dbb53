static char first[2100000000], second[2100000000], third[2100000000];

int main(int count, char**) { return ++first[count] + ++second[count] + ++third[count]; }
