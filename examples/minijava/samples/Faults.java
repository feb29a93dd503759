// Each kind of fault, caught in its own method and in a caller, at the moment that Java prescribes.
class Faults {
    int value;

    int get() { return 7; }
    int add(int other) { return value + other; }

    static int noisy(int value) {
        System.out.print("evaluated, ");
        return value;
    }

    static int provoke(int which, Faults none, int[] three, int[] missing, Object plain) {
        if (which == 0) return none.value;
        if (which == 1) none.value = noisy(1);
        if (which == 2) none.value += noisy(1);
        if (which == 3) return none.get();
        if (which == 4) return none.add(noisy(1));
        if (which == 5) return missing.length;
        if (which == 6) missing[0] = noisy(1);
        if (which == 7) return three[3];
        if (which == 8) three[-1] = noisy(1);
        if (which == 9) three[3] += noisy(1);
        if (which == 10) return which / three[0];
        if (which == 11) return which % three[0];
        if (which == 12) return ((Faults) plain).value;
        if (which == 13) return new int[-which].length;
        if (which == 14) throw null;
        return three[2];
    }

    static void locally(Faults faults, int[] numbers, int divisor, Object object) {
        int progress = 0;
        try {
            progress = faults.value + 1;
            progress = numbers[1] + 2;
            progress = 3 / divisor;
            progress = ((Faults) object).get();
        } catch (RuntimeException e) {
            System.out.print("stopped at ");
        }
        System.out.println(progress);
    }

    public static void main(String[] args) {
        for (int which = 0; which < 16; which++) {
            try {
                System.out.println(provoke(which, null, new int[3], null, new Object()));
            } catch (NullPointerException e) {
                System.out.println("null");
            } catch (ArrayIndexOutOfBoundsException e) {
                System.out.println("bounds");
            } catch (ArithmeticException e) {
                System.out.println("division");
            } catch (ClassCastException e) {
                System.out.println("cast");
            } catch (NegativeArraySizeException e) {
                System.out.println("size");
            }
        }
        Faults faults = new Faults();
        locally(null, null, 0, null);
        locally(faults, new int[1], 0, null);
        locally(faults, new int[2], 0, null);
        locally(faults, new int[2], 1, new Object());
        locally(faults, new int[2], 1, faults);
    }
}
