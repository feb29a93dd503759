// Inheritance, constructors, virtual calls, instanceof and casts.
class Shapes {
    public static void main(String[] args) {
        Shape[] shapes = new Shape[5];
        shapes[0] = new Rectangle(3, 4);
        shapes[1] = new Square(5);
        shapes[2] = new Triangle(6, 7);
        shapes[3] = new Frame(10, new Square(8));
        shapes[4] = new Shape();
        for (int i = 0; i < shapes.length; i++) {
            shapes[i].describe();
            if (shapes[i] instanceof Rectangle) {
                Rectangle rectangle = (Rectangle) shapes[i];
                System.out.print("  width ");
                System.out.println(rectangle.width);
            }
        }
        Object frame = shapes[3];
        Shape nothing = null;
        System.out.println(frame instanceof Square && !(frame instanceof Triangle));
        System.out.println(nothing instanceof Shape);
        System.out.println((Square) nothing == null);
        // A field is chosen by the declared type, and a method by the object's class.
        System.out.println(((Frame) frame).corners);
        System.out.println(((Shape) frame).corners);
        System.out.println(((Shape) frame).copy().area());
    }
}

class Frame extends Square {
    Shape hole;
    int corners;

    Frame(int side, Shape hole) {
        super(side);
        this.hole = hole;
        corners = super.corners + hole.corners;
    }

    int area() { return super.area() - hole.area(); }
    void name() { System.out.print("framed "); super.name(); }
    Frame copy() { return new Frame(width, hole); }
}

class Shape {
    int corners;

    int area() { return 0; }
    void name() { System.out.print("point"); }
    Shape copy() { return this; }

    void describe() {
        name();
        System.out.print(" of area ");
        System.out.println(area());
    }
}

class Rectangle extends Shape {
    int width;
    int height;

    Rectangle(int width, int height) {
        this.width = width;
        this.height = height;
        corners = 4;
    }

    int area() { return width * height; }
    void name() { System.out.print("rectangle"); }
}

class Square extends Rectangle {
    Square(int side) { super(side, side); }

    void name() { System.out.print("square"); }
}

class Triangle extends Shape {
    int doubled;

    Triangle(int base, int height) {
        doubled = base * height;
        corners = 3;
    }

    int area() { return doubled / 2; }
    void name() { System.out.print("triangle"); }
}
