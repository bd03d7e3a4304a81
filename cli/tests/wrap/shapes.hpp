// C++ with every kind of symbol. shapes.cpp is both the library and its caller.
#include <string>

namespace shapes {
struct Size { double width, height; };

// Small enough for a register, but its destructor makes it travel by address.
struct Ticket { long number; ~Ticket() {} };

class Shape {
public:
    Shape();
    explicit Shape(Size size);
    Shape(const Shape &) = delete;
    virtual ~Shape();
    virtual double area() const;
    Shape &operator*=(double factor);
    explicit operator bool() const;
    static int alive();
    std::string label() const;
    friend bool operator==(const Shape &a, const Shape &b);
    double width() const { return size.width; }

private:
    Size size;
};

struct Solid : virtual Shape { Solid(long depth); ~Solid(); long depth; };

template <class T> struct Box { T get(); };
template <class T> T Box<T>::get() { return T(); }
template <> struct Box<int> { int get(); };

int scale(int value);
double scale(double value);
size_t measure(std::string text);
Ticket next(Ticket ticket);
void fail(const std::string &why);
extern "C" int shapes_version();
}
