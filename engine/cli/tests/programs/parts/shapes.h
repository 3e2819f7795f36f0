struct TooLarge {
    int by;
};

struct Negative {};

struct Shape {
    virtual int area() const = 0;
};

struct Square : Shape {
    explicit Square(int side);
    int area() const override;
    int side;
};

extern const int weights[3];

int checked(int area);
int halved_or_zero(int number);
int next_ticket();
