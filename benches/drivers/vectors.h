typedef struct {
    int x, y;
} Vector;

Vector add(Vector a, Vector b);
int dot(Vector a, Vector b);
int is_outside(int position, int limit);
unsigned mix(unsigned hash, unsigned word);
