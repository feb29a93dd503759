// Routes between the harbours of a made-up sea, with the standard library's containers and algorithms, and small classes
// and lambdas that cost nothing only once they are inlined. An argument asks for fewer rounds.

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <limits>
#include <numeric>
#include <optional>
#include <queue>
#include <tuple>
#include <variant>
#include <vector>

namespace {

constexpr int kHarbours = 400, kLanesEach = 4, kRounds = 25;

template <class T> struct Vector2 {
    T x, y;
    friend Vector2 operator-(Vector2 a, Vector2 b) { return {a.x - b.x, a.y - b.y}; }
    friend bool operator<(Vector2 a, Vector2 b) { return std::tie(a.x, a.y) < std::tie(b.x, b.y); }
    friend bool operator==(Vector2 a, Vector2 b) { return a.x == b.x && a.y == b.y; }
    T cross(Vector2 other) const { return x * other.y - y * other.x; }
    T walk() const { return std::abs(x) + std::abs(y); }
};
using Point = Vector2<int>;

struct OpenSea {};
struct Canal {
    int locks;
};
struct Strait {
    short current, toll;
};

template <class... Cases> struct Overloaded : Cases... {
    using Cases::operator()...;
};
template <class... Cases> Overloaded(Cases...) -> Overloaded<Cases...>;

struct Lane {
    int from, to, miles;
    std::variant<OpenSea, Canal, Strait> water;

    int cost() const {
        return std::visit(Overloaded{[&](OpenSea) { return miles; },
                                     [&](Canal canal) { return miles / 2 + 40 * canal.locks; },
                                     [&](Strait strait) { return miles * (8 + strait.current) / 10 + strait.toll; }},
                          water);
    }
};

template <class Iterator> struct Range {
    Iterator first, last;
    Iterator begin() const { return first; }
    Iterator end() const { return last; }
};

int below(int bound) {
    static std::uint64_t state = 11;
    state = state * 2862933555777941757u + 3037000493u;
    return int(state >> 40) % bound;
}

class Sea {
  public:
    Sea() : harbours_(kHarbours) {
        std::generate(harbours_.begin(), harbours_.end(), [] { return Point{below(2000), below(1000)}; });
        for (int lane = 0; lane < kHarbours * kLanesEach; lane++) {
            int from = below(kHarbours), to = (from + 1 + below(30)) % kHarbours;
            lanes_.push_back({from, to, (harbours_[to] - harbours_[from]).walk(), OpenSea{}});
            if (lane % 5 == 0) lanes_.back().water = Canal{below(6)};
            if (lane % 7 == 0) lanes_.back().water = Strait{short(below(5)), short(below(90))};
        }
        std::stable_sort(lanes_.begin(), lanes_.end(), [](const Lane &a, const Lane &b) { return a.from < b.from; });
    }

    auto lanes_from(int harbour) const {
        auto first = std::partition_point(lanes_.begin(), lanes_.end(), [=](const Lane &it) { return it.from < harbour; });
        auto last = std::find_if(first, lanes_.end(), [=](const Lane &it) { return it.from != harbour; });
        return Range<decltype(first)>{first, last};
    }

    // Dijkstra's algorithm.
    std::optional<int> cheapest(int start, int goal) const {
        using Entry = std::pair<int, int>;
        std::vector<int> costs(kHarbours, std::numeric_limits<int>::max());
        std::priority_queue<Entry, std::vector<Entry>, std::greater<>> open;
        for (open.emplace(0, start); !open.empty();) {
            auto [cost, harbour] = open.top();
            open.pop();
            if (harbour == goal) return cost;
            if (cost >= costs[harbour]) continue;
            costs[harbour] = cost;
            for (const Lane &lane : lanes_from(harbour)) open.emplace(cost + lane.cost(), lane.to);
        }
        return std::nullopt;
    }

    int reachable(int start, int longest_lane) const {
        std::vector<bool> seen(kHarbours);
        for (std::deque<int> waiting{start}; !waiting.empty(); waiting.pop_front()) {
            for (const Lane &lane : lanes_from(waiting.front())) {
                if (lane.miles > longest_lane || seen[lane.to]) continue;
                seen[lane.to] = true;
                waiting.push_back(lane.to);
            }
        }
        return int(std::count(seen.begin(), seen.end(), true));
    }

    // Kruskal's algorithm.
    int spanning_cost() const {
        std::vector<Lane> lanes = lanes_;
        std::sort(lanes.begin(), lanes.end(), [](const Lane &a, const Lane &b) { return a.cost() < b.cost(); });
        std::vector<int> parents(kHarbours);
        std::iota(parents.begin(), parents.end(), 0);
        auto root = [&](int harbour) {
            while (parents[harbour] != harbour) harbour = parents[harbour] = parents[parents[harbour]];
            return harbour;
        };
        return std::accumulate(lanes.begin(), lanes.end(), 0, [&](int sum, const Lane &lane) {
            int a = root(lane.from), b = root(lane.to);
            parents[a] = b;
            return a == b ? sum : sum + lane.cost();
        });
    }

    // The corners of the convex hull, by the monotone chain.
    int outermost() const {
        std::vector<Point> points = harbours_;
        std::sort(points.begin(), points.end());
        points.erase(std::unique(points.begin(), points.end()), points.end());
        auto chain = [](auto first, auto last) {
            std::vector<Point> hull;
            std::for_each(first, last, [&](Point next) {
                while (hull.size() > 1 && (hull.back() - hull.end()[-2]).cross(next - hull.back()) <= 0) hull.pop_back();
                hull.push_back(next);
            });
            return int(hull.size()) - 1;
        };
        return chain(points.begin(), points.end()) + chain(points.rbegin(), points.rend());
    }

  private:
    std::vector<Point> harbours_;
    std::vector<Lane> lanes_;
};

}  // namespace

int main(int count, char **arguments) {
    int rounds = std::clamp(count > 1 ? std::atoi(arguments[1]) : kRounds, 1, kRounds);
    for (int round = 0; round < rounds; round++) {
        Sea sea;
        int costs = 0;
        for (int trip = 0; trip < 4; trip++) {
            int start = below(kHarbours);
            costs += sea.cheapest(start, below(kHarbours)).value_or(-1);
        }
        std::printf("%d %d %d %d\n", costs, sea.reachable(round, 1400), sea.spanning_cost(), sea.outermost());
    }
    return 0;
}
