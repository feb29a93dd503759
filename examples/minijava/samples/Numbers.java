// Arrays, loops, recursion, and the corners of Java's arithmetic.
class Numbers {
    static int countPrimes(int limit) {
        boolean[] composite = new boolean[limit];
        int count = 0;
        for (int n = 2; n < limit; n++) {
            if (composite[n]) continue;
            count++;
            for (int multiple = 2 * n; multiple < limit; multiple += n) composite[multiple] = true;
        }
        return count;
    }

    static int[][] pascal(int rows) {
        int[][] triangle = new int[rows][];
        for (int row = 0; row < rows; row++) {
            triangle[row] = new int[row + 1];
            triangle[row][0] = 1;
            for (int i = 1; i <= row; i++) {
                triangle[row][i] = triangle[row - 1][i - 1];
                if (i != row) triangle[row][i] += triangle[row - 1][i];
            }
        }
        return triangle;
    }

    static void sort(int[] a, int low, int high) {
        if (low >= high) return;
        int split = low;
        for (int i = low; i <= high; i++) {
            if (a[i] > a[high]) continue;
            int held = a[i];
            a[i] = a[split];
            a[split] = held;
            split++;
        }
        sort(a, low, split - 2);
        sort(a, split, high);
    }

    static void print(int[] numbers) {
        for (int i = 0; i < numbers.length; i++) {
            if (i > 0) System.out.print(" ");
            System.out.print(numbers[i]);
        }
        System.out.println();
    }

    static void divide(int left, int right) {
        System.out.print(left / right);
        System.out.print(" remainder ");
        System.out.println(left % right);
    }

    static boolean say(boolean answer) {
        System.out.print(answer);
        System.out.print(" ");
        return answer;
    }

    public static void main(String[] args) {
        System.out.println(Numbers.countPrimes(10000));
        print(pascal(11)[10]);
        print(new int[0]);

        int[] random = new int[12];
        int state = 1;
        for (int i = random.length - 1; i >= 0; i--) {
            state = state * 1103515245 + 12345;
            random[i] = state / 65536 % 100;
        }
        sort(random, 0, random.length - 1);
        print(random);

        divide(-7, 2);
        divide(7, -1);
        divide(-2147483648, -1);
        System.out.println(2147483647 + (state) - state - -1);
        System.out.println(say(false) && say(true) || say(true) == !say(false) || say(false));
    }
}
