// A spreadsheet: formulas are parsed into trees of objects, and evaluated through virtual calls. Errors are exceptions.
// An argument asks for fewer rounds.

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace {

constexpr int kColumns = 8, kRows = 60, kRounds = 150;
constexpr std::int64_t kModulus = 1000003;

struct Fault {
    virtual ~Fault() = default;
    virtual int code() const = 0;
};
struct SyntaxFault : Fault {
    int code() const override { return 0; }
};
struct DivisionFault : Fault {
    int code() const override { return 1; }
};
struct CycleFault : Fault {
    int code() const override { return 2; }
};

struct Place {
    int column, row;
};

class Sheet;

struct Formula {
    virtual ~Formula() = default;
    virtual std::int64_t value(Sheet &sheet) const = 0;
    virtual std::optional<std::int64_t> constant() const { return std::nullopt; }
};
using Tree = std::unique_ptr<Formula>;

class Sheet {
  public:
    void set(Place place, Tree formula) { at(place).formula = std::move(formula); }

    void forget() {
        for (Cell &cell : cells_) cell.known.reset();
    }

    std::int64_t value(Place place) {
        Cell &cell = at(place);
        if (cell.known) return *cell.known;
        if (!cell.formula) return 0;
        if (cell.busy) throw CycleFault();
        Visit visit(cell);
        return cell.known.emplace(cell.formula->value(*this) % kModulus);
    }

  private:
    struct Cell {
        Tree formula;
        std::optional<std::int64_t> known;
        bool busy = false;
    };

    // Marks a cell for as long as it is being evaluated, however that ends.
    struct Visit {
        explicit Visit(Cell &cell) : cell(cell) { cell.busy = true; }
        ~Visit() { cell.busy = false; }
        Cell &cell;
    };

    Cell &at(Place place) { return cells_[place.row * kColumns + place.column]; }

    std::array<Cell, kColumns * kRows> cells_;
};

struct Number final : Formula {
    explicit Number(std::int64_t number) : number(number) {}
    std::int64_t value(Sheet &) const override { return number; }
    std::optional<std::int64_t> constant() const override { return number; }
    std::int64_t number;
};

struct Reference final : Formula {
    explicit Reference(Place place) : place(place) {}
    std::int64_t value(Sheet &sheet) const override { return sheet.value(place); }
    Place place;
};

template <class Operation> struct Binary final : Formula {
    Binary(Tree left, Tree right) : left(std::move(left)), right(std::move(right)) {}
    std::int64_t value(Sheet &sheet) const override {
        std::int64_t first = left->value(sheet);
        return Operation()(first, right->value(sheet)) % kModulus;
    }
    Tree left, right;
};

struct Quotient {
    std::int64_t operator()(std::int64_t dividend, std::int64_t divisor) const {
        if (divisor == 0) throw DivisionFault();
        return dividend / divisor;
    }
};

template <class Operation> Tree combine(Tree left, Tree right) {
    auto a = left->constant(), b = right->constant();
    if (a && b) return std::make_unique<Number>(Operation()(*a, *b) % kModulus);
    return std::make_unique<Binary<Operation>>(std::move(left), std::move(right));
}

struct Aggregate final : Formula {
    using Step = std::function<std::int64_t(std::int64_t, std::int64_t)>;
    Aggregate(Place first, Place last, Step step) : first(first), last(last), step(std::move(step)) {}
    std::int64_t value(Sheet &sheet) const override {
        std::int64_t result = 0;
        for (int row = first.row; row <= last.row; row++)
            for (int column = first.column; column <= last.column; column++) result = step(result, sheet.value({column, row}));
        return result;
    }
    Place first, last;
    Step step;
};

class Parser {
  public:
    explicit Parser(std::string_view text) : rest_(text) {}

    Tree formula() {
        Tree tree = sum();
        if (!rest_.empty()) throw SyntaxFault();
        return tree;
    }

  private:
    bool take(std::string_view word) {
        if (rest_.size() < word.size() || !std::equal(word.begin(), word.end(), rest_.begin())) return false;
        rest_.remove_prefix(word.size());
        return true;
    }

    void expect(std::string_view word) {
        if (!take(word)) throw SyntaxFault();
    }

    bool is_at(char least, char greatest) const { return !rest_.empty() && rest_[0] >= least && rest_[0] <= greatest; }

    int number() {
        if (!is_at('0', '9')) throw SyntaxFault();
        int value = 0;
        for (; is_at('0', '9'); rest_.remove_prefix(1)) value = 10 * value + (rest_[0] - '0');
        return value;
    }

    Place place() {
        if (!is_at('A', 'A' + kColumns - 1)) throw SyntaxFault();
        int column = rest_[0] - 'A';
        rest_.remove_prefix(1);
        return {column, number() % kRows};
    }

    Tree range(Aggregate::Step step) {
        Place first = place();
        expect(":");
        Place last = place();
        expect(")");
        return std::make_unique<Aggregate>(first, last, std::move(step));
    }

    Tree atom() {
        if (take("sum(")) return range(std::plus<>());
        if (take("max(")) return range([](std::int64_t a, std::int64_t b) { return std::max(a, b); });
        if (is_at('0', '9')) return std::make_unique<Number>(number());
        if (!take("(")) return std::make_unique<Reference>(place());
        Tree inner = sum();
        expect(")");
        return inner;
    }

    Tree product() {
        Tree tree = atom();
        for (;;) {
            if (take("*")) tree = combine<std::multiplies<>>(std::move(tree), atom());
            else if (take("/")) tree = combine<Quotient>(std::move(tree), atom());
            else return tree;
        }
    }

    Tree sum() {
        Tree tree = product();
        for (;;) {
            if (take("+")) tree = combine<std::plus<>>(std::move(tree), product());
            else if (take("-")) tree = combine<std::minus<>>(std::move(tree), product());
            else return tree;
        }
    }

    std::string_view rest_;
};

int below(int bound) {
    static std::uint32_t state = 5;
    state = state * 22695477 + 1;
    return (state >> 12) % bound;
}

// A formula on the row above. One in the last row may be wrong in any of three ways.
std::vector<char> invent(Place place) {
    std::vector<char> text(48);
    int column = 'A' + below(kColumns), above = place.row - 1, number = below(900);
    int length = 0;
    switch (place.row == 0 ? -1 : below(place.row == kRows - 1 ? 7 : 4)) {
    case 0: length = std::sprintf(text.data(), "%c%d*3+(7-2)*%d", column, above, number); break;
    case 1: length = std::sprintf(text.data(), "sum(A%d:%c%d)-%d", above, column, above, number); break;
    case 2: length = std::sprintf(text.data(), "(%c%d+%d)/(2*2)", column, above, number); break;
    case 3: length = std::sprintf(text.data(), "max(%c%d:H%d)*B%d", column, above, above, above); break;
    case 4: length = std::sprintf(text.data(), "%d/(A0-A0)", number); break;
    case 5: length = std::sprintf(text.data(), "1+%c%d", 'A' + place.column, place.row); break;
    case 6: length = std::sprintf(text.data(), "(%c%d+", column, above); break;
    default: length = std::sprintf(text.data(), "%d", number);
    }
    text.resize(length);
    return text;
}

}  // namespace

int main(int count, char **arguments) {
    int rounds = std::clamp(count > 1 ? std::atoi(arguments[1]) : kRounds, 1, kRounds);
    auto sheet = std::make_unique<Sheet>();
    std::array<int, 3> faults{};
    std::int64_t total = 0;
    for (int round = 0; round < rounds; round++) {
        sheet->forget();
        for (int index = 0; index < kColumns * kRows; index++) {
            Place place{index % kColumns, index / kColumns};
            try {
                if (round == 0 || below(8) == 0) {
                    std::vector<char> text = invent(place);
                    sheet->set(place, Parser({text.data(), text.size()}).formula());
                }
                total = (total * 3 + sheet->value(place)) % kModulus;
            } catch (const Fault &fault) {
                faults[fault.code()]++;
            }
        }
    }
    std::printf("total %d; faults of syntax %d, division %d, cycles %d\n", int(total), faults[0], faults[1], faults[2]);
    return 0;
}
