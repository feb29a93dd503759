// Exceptions of the program's own, thrown through recursive virtual calls, nested handlers and loops.
class Calculator {
    public static void main(String[] args) {
        for (int x = -1; true; x++) {
            try {
                try {
                    Term quotient = new Quotient(new Literal(600), new Literal(x));
                    System.out.println(new Checked(new Root(quotient)).value());
                    if (x < 3) continue;
                    throw new Failure(x);
                } catch (Negative e) {
                    System.out.print("no root of ");
                    System.out.println(e.code);
                } catch (ArithmeticException e) {
                    throw new Negative(0);
                }
            } catch (Failure e) {
                System.out.print("failure ");
                System.out.println(e.code);
                if (e.isFatal() && e.code > 3) break;
            }
        }
        System.out.println("100% done");
    }
}

class Failure extends RuntimeException {
    int code;

    Failure(int code) { this.code = code; }
    boolean isFatal() { return true; }
}

class Negative extends Failure {
    Negative(int value) { super(value); }
    boolean isFatal() { return false; }
}

class Term {
    int value() { throw new Failure(-1); }
}

class Literal extends Term {
    int value;

    Literal(int value) { this.value = value; }
    int value() { return value; }
}

class Quotient extends Term {
    Term left;
    Term right;

    Quotient(Term left, Term right) {
        this.left = left;
        this.right = right;
    }

    int value() { return left.value() / right.value(); }
}

class Root extends Term {
    Term operand;

    Root(Term operand) { this.operand = operand; }

    int value() {
        int square = operand.value();
        if (square < 0) throw new Negative(square);
        int root = 0;
        while ((root + 1) * (root + 1) <= square) root++;
        return root;
    }
}

/* Catches one kind and throws it again. The others pass through. */
class Checked extends Root {
    Checked(Term operand) { super(operand); }

    int value() {
        try {
            return operand.value();
        } catch (Negative e) {
            e.code *= 10;
            throw e;
        }
    }
}
