// One of each kind of type and of variable that debug metadata describes.
namespace outer {
inline namespace v1 {
int counter = 4;
}
} // namespace outer
using outer::counter;

enum class Level : long { low = -5, high = 7 };
typedef const char *Name;

struct Base {
    virtual int size() { return 0; }
    static const int limit = -9;
    unsigned flag : 1, mode : 3;
};

template <class T, int N, int *P, class... Rest> class Array : public virtual Base {
  public:
    int size() override { return N; }
    T items[N];
    unsigned Base::*field;
};

struct Link {
    Link *next;
    union {
        Name name;
        double weights[2][2];
    };
    int (*print)(Name, ...);
};

static inline __attribute__((always_inline)) int twice(int x) { return x + x; }

extern "C" int measure(int count, Link link) {
    static int calls;
    int lengths[count];
    {
        Array<Level, 2, &counter, char> array;
        lengths[0] = twice(array.size());
    }
    return lengths[0] + calls++ + Base::limit;
}
