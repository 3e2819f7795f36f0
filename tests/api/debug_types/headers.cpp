// One module for each bit of PARTS. They share headers, and each needs other members and definitions from them.
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

struct Item;
struct Shelf {
    std::vector<Item *> items;
    std::string label;
};

#if PARTS & 6
struct Item {
    Shelf *shelf;
    std::map<std::string, int> counts;
};
#endif

#if PARTS & 1
extern "C" long part0(Shelf &shelf) { return shelf.items.size() + shelf.label.size(); }
#endif
#if PARTS & 2
extern "C" long part1(Item &item) { return item.counts["one"]; }
#endif
#if PARTS & 4
extern "C" void part2(Shelf &shelf, std::shared_ptr<Item> item) { shelf.items.push_back(item.get()); }
#endif
#if PARTS & 8
extern "C" void part3(std::function<void(Shelf)> &take, std::map<std::string, int> &counts) {
    take(Shelf{{}, counts.begin()->first});
}
#endif
