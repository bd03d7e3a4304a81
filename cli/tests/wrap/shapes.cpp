#include "shapes.hpp"
#include <cstdio>
#include <stdexcept>

#ifdef LIBRARY
namespace shapes {
static int count;
Shape::Shape() : size{1, 1} { count++; }
Shape::Shape(Size size) : size(size) { count++; }
Shape::~Shape() { count--; }
double Shape::area() const { return size.width * size.height; }
Shape &Shape::operator*=(double factor) { size.width *= factor; return *this; }
Shape::operator bool() const { return size.width > 0; }
int Shape::alive() { return count; }
std::string Shape::label() const { return "a shape that is " + std::to_string(size.width) + " wide"; }
bool operator==(const Shape &a, const Shape &b) { return a.size.width == b.size.width; }
Solid::Solid(long depth) : depth(depth) {}
Solid::~Solid() {}
int Box<int>::get() { return 42; }
int scale(int value) { return value * 2; }
double scale(double value) { return value * 3; }
size_t measure(std::string text) { return text.size(); }
Ticket next(Ticket ticket) { return {ticket.number + 1}; }
void fail(const std::string &why) { throw std::runtime_error(why); }
int shapes_version() { return 7; }
}
#else
using namespace shapes;

// Deriving calls the base-object constructors and destructors.
struct Square : Shape { Square() : Shape({2, 2}) {} };
struct Cube : Solid { Cube() : Solid(5) {} };

int main() {
    Shape *shape = new Shape({3, 4});
    *shape *= 2;
    std::printf("%g %d %s\n", shape->area(), bool(*shape), shape->label().c_str());
    Square square;
    Cube cube;
    std::printf("%d %d %ld\n", *shape == square, Shape::alive(), cube.depth);
    delete shape;
    std::printf("%d %g %g\n", scale(1), scale(1.5), scale(2.5));
    std::printf("%zu %ld %d\n", measure("long enough to be on the heap"), next({8}).number, Box<int>().get());
    try {
        fail("thrown through the wrapper");
    } catch (const std::runtime_error &error) {
        std::printf("%s %d\n", error.what(), shapes_version());
    }
}
#endif
