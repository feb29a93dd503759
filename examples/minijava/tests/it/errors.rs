//! Bad programs. In each, `§` marks where the error must point.

fn assert_refused(marked: &str, cause: &str) {
    let error =
        minijava::translate("A.java", &marked.replace('§', ""), Default::default()).expect_err(marked);
    assert_eq!((error.cause(), error.column()), (cause, marked.find('§').unwrap() + 1), "{marked}");
}

#[test]
fn bad_declarations() {
    for (source, cause) in [
        ("§", "no class has a `public static void main(String[] args)`"),
        ("class A {§", "expected a type, but the file ends"),
        ("class A { §long x; }", "expected a type, found `long`"),
        ("class A { §void x; }", "no value is `void`"),
        ("class A {} class §A {}", "`A` is already defined"),
        ("class A { int x; int §x; }", "`x` is already defined"),
        ("class A extends §B {}", "there is no class `B`"),
        ("class §A extends B {} class B extends A {}", "the ancestors of this class form a cycle"),
        ("class A { A() {} §A(int x) {} }", "`A` is already defined, and MiniJava has no overloading"),
        (
            "class A { void f() {} } class B extends A { void §f(int x) {} }",
            "`f` does not match the method that it overrides",
        ),
        ("class A { A(int x) {} } class §B extends A {}", "`A` takes 1 argument(s), not 0"),
        (
            "class A { A(A a) {} } class B extends A { B() { super(§this); } }",
            "`this` needs an object, and there is none here",
        ),
        ("class A { int §f() { while (true) break; } }", "this method can end without a result"),
        ("class A { int f() { §return; } }", "a result is missing"),
    ] {
        assert_refused(source, cause);
    }
}

#[test]
fn bad_statements() {
    for (body, cause) in [
        ("int x = 1 §# 2;", "`#` is not part of MiniJava"),
        ("System.out.print(§\"a\\n\");", "a string must end on its line, and cannot have escapes"),
        ("int x = §010;", "expected a decimal number that fits an int, found `010`"),
        ("int x = §2147483648;", "expected a decimal number that fits an int, found `2147483648`"),
        ("int x§;", "expected `=`, found `;`"),
        ("int x = §true;", "expected `int`, found `boolean`"),
        ("int x = §null;", "expected `int`, found `null`"),
        ("int x = a.§f();", "expected `int`, found `void`"),
        ("A b = new §Object();", "expected `A`, found `Object`"),
        ("Object[] b = new §A[1];", "expected `Object[]`, found `A[]`"),
        ("int §a = 1;", "`a` is already defined"),
        ("{ int x = 1; } §x++;", "there is no variable `x`"),
        ("int field = 1 + §field;", "`field` is used in its own declaration"),
        ("§field = 1;", "`field` needs an object, and there is none here"),
        ("A.§f();", "`f` needs an object, and there is none here"),
        ("a.§g();", "`A` has no method `g`"),
        ("a.§g = 1;", "`A` has no field `g`"),
        ("a§[0] = 1;", "`A` is not an array"),
        ("int[] b = null; b.§length = 1;", "the length of an array is fixed"),
        ("a = (§A) new Exception();", "no value is both `Exception` and `A`"),
        ("throw new §Exception();", "expected `RuntimeException`, found `Exception`"),
        (
            "try {} catch (Exception e) {} catch (§ArithmeticException e) {}",
            "an earlier clause catches all of these",
        ),
        ("if (true) int §x = 1;", "a declaration needs a block around it"),
        ("while (false) §{}", "this statement is unreachable"),
        ("try {} catch (§A e) {}", "expected `Throwable`, found `A`"),
        ("§break;", "this is not in a loop"),
        ("§super();", "`super(...)` must be the first statement of a constructor"),
        ("return; a.§f();", "this statement is unreachable"),
    ] {
        assert_refused(
            &format!("class A {{ int field; void f() {{}} static void s(A a) {{ {body} }} }}"),
            cause,
        );
    }
}

#[test]
fn deep_nesting_is_refused() {
    for (start, piece) in
        [("", "{"), ("", "if (a) "), ("a = ", "("), ("a = ", "!"), ("a = ", "1+"), ("", "a.")]
    {
        let source = format!("class A {{ void f() {{ {start}{}", piece.repeat(10_000));
        assert_eq!(
            minijava::translate("A.java", &source, Default::default()).unwrap_err().cause(),
            "this is nested too deeply"
        );
    }
}
