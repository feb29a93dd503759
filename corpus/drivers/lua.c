// Runs scripts that between them use the compiler, the interpreter, the collector and the libraries.

#include <stdio.h>

#include "lauxlib.h"
#include "lualib.h"

#define SCRIPT(...) #__VA_ARGS__

static const char *const scripts[] = {
    SCRIPT(
        local function paths(right, down)
            if right == 0 or down == 0 then return 1 end
            return paths(right - 1, down) + paths(right, down - 1)
        end
        local composite, primes = {}, 0
        for n = 2, 60000 do
            if not composite[n] then
                primes = primes + 1
                for multiple = n * n, 60000, n do composite[multiple] = true end
            end
        end
        print(paths(9, 9), primes)
    ),
    SCRIPT(
        local state, numbers = 1, {}
        for i = 1, 6000 do
            state = state * 6364136223846793005 + 1442695040888963407
            numbers[i] = (state >> 20 ~ state << 7) % 1000003 - 500000
        end
        table.sort(numbers, function(a, b) return a > b end)
        print(state, table.concat(numbers, " ", 1, 4), math.mininteger % -1, math.ult(1, -1), -7 % 3)
    ),
    SCRIPT(
        local area, step = 0.0, 1 / 20000
        for x = step / 2, 1, step do area = area + math.sqrt(1 - x * x) * step end
        print(string.format("%.12f %a %g %5.2e", 4 * area, 0.1, 2 ^ 53, math.exp(10)))
        print(1 / 0, -0.0, 0 / 0 == 0 / 0, math.tointeger(2 ^ 40), tonumber("0x1p-2"), 5.5 % -2)
    ),
    SCRIPT(
        local lines, seen, distinct = {}, {}, 0
        for i = 1, 3000 do lines[i] = ("key%d = %x;"):format(i * i % 977, i) end
        local text = table.concat(lines, "\n")
        for key, value in text:gmatch("(%w+) = (%x+)") do seen[key] = tonumber(value, 16) end
        for _ in pairs(seen) do distinct = distinct + 1 end
        print(distinct, select(2, text:gsub("%d%d", string.reverse)), utf8.len(utf8.char(70, 233, 0x20ac)))
        print(string.unpack("<i3dz", string.pack("<i3dz", -5, 1.25, "end")))
    ),
    SCRIPT(
        local Tree = {}
        Tree.__add = function(left, right) return setmetatable({left, right}, Tree) end
        local function grow(depth)
            return depth == 0 and setmetatable({}, Tree) or grow(depth - 1) + grow(depth - 1)
        end
        local function walk(tree)
            if tree[1] then walk(tree[1]) walk(tree[2]) else coroutine.yield(1) end
        end
        local leaves = 0
        for _ = 1, 6 do
            for one in coroutine.wrap(function() walk(grow(10)) end) do leaves = leaves + one end
        end
        collectgarbage("generational")
        print(leaves, pcall(error, "thrown"))
        print(pcall(function() return {} < 1 end))
        print(load(string.dump(load("return 6 * ...")))(7), load("return +"))
    ),
    // Every operator, on each kind of operand and through each metamethod.
    SCRIPT(
        function show(...)
            local values = table.pack(...)
            for i = 1, values.n do
                local kind = type(values[i])
                local has_address = kind == "table" or kind == "function" or kind == "thread" or kind == "userdata"
                values[i] = has_address and kind or values[i] ~= values[i] and "NaN" or tostring(values[i])
            end
            return table.concat(values, " ")
        end
        function try(text) local f, problem = load(text, "=try") print(f and show(pcall(f)) or problem) end
        local Any = {}
        for name in ("add sub mul div mod pow unm idiv band bor bxor shl shr bnot concat len eq lt le call"):gmatch("%a+") do
            Any["__" .. name] = function() return name end
        end
        any = setmetatable({}, Any)
        local operands = {"7", "-300", "2.5", "3.0", "1 << 62", "'10'", "any", "nil"}
        local operators = {"+", "-", "*", "/", "%", "^", "/" .. "/", "&", "|", "~", "<<", ">>", "..", "==", "~=",
                           "<", "<=", ">", ">=", "and", "or"}
        for _, operator in ipairs(operators) do
            local sum = 0
            for _, a in ipairs(operands) do
                for _, b in ipairs(operands) do
                    local text = ("local a, b = %s, %s return a @ b, a @ (%s), (%s) @ b, (%s) @ (%s), not (a @ b) and 1")
                        :format(a, b, b, a, a, b):gsub("@", {["@"] = operator})
                    for _, byte in utf8.codes(show(pcall(load(text, "=operator")))) do sum = (sum * 31 + byte) % 1000003 end
                end
            end
            print(operator, sum)
        end
        for _, a in ipairs(operands) do
            for _, operator in ipairs({"-", "~", "not ", "\35"}) do
                try(("local a = %s return %sa, %s(%s)"):format(a, operator, operator, a))
            end
        end
    ),
    // Statements, and the errors of the compiler and of the interpreter.
    SCRIPT(
        for _, text in ipairs({
            "local n <const>, t = 3, {} repeat local m = n t[m] = m n2 = (n2 or 0) + 1 until n2 > m return t[3]",
            "for i = 1, 5 do for j = i, 1, -2 do if j == 3 then goto next elseif j > 4 then break end ::next:: end end",
            "local fs = {} for x = 1.5, 0, -0.5 do fs[x] = function() x = x + 1 return x end end return fs[1]()",
            "local log = '' do local a <close> = setmetatable({}, {__close = function() log = 'closed' end}) end return log",
            "local a <close> = setmetatable({}, {__close = function(_, e) error(e .. '!', 0) end}) error('first', 0)",
            "local o = {n = {}} function o.n:get(...) return select(-1, ...), self == o.n end return o.n:get(1, 2)",
            "local a, b, t = 1, 2, {} a, b, t[a], t.x = b, a, 5 while a < 99 and not (b > 50 or t.x) do a = a * 3 end return a",
            "local t = setmetatable({}, {__index = function(_, k) return k end, __newindex = {}}) t.a = 1 return t.a, t[2], any(1)",
            "return [==[long\n]]text]==], '\\x41\\65\\u{20ac}\\z  \\a\\b\\f\\r\\t\\v\\\\', 0xA.8p1, 1e-2, .5 --[[ remark ]] -- more",
            "return table.unpack({" .. ("0.5, 'a', true, "):rep(30) .. "[200] = 1, x = 2, (table.unpack({4}))}, 88, 91)",
            "local t = {} " .. ("t.k@ = @.25 "):rep(300):gsub("()@", tostring) .. " return t.k4, t:absent()",
            "goto nowhere", "break", "::a:: ::a::", "local x <const> = 1 x = 2", "local x <odd>", "return 'open",
            "return 1e", "return '\\q'", "return [[", "for x do end", "if x then\n\nelse", "f(", "goto a local b ::a:: b()",
            "return " .. ("("):rep(250), "local t = {} t.a.b = 1", "local s = 'x' return s + 1", "absent()", "return {} .. 'x'",
            "local u return (function() return u[1] end)()", "for i = 1, 'x' do end", "for i = 1, 2, 0 do end",
            "return 1 % 0", "local t = {} t[nil] = 1", "local t = {} t[0 / 0] = 1", "for _ in 5 do end", "('x'):rep({})",
            "local function deep() return ('x'):gsub('.', deep) end deep()", "error({})", "assert(false)", "setmetatable(1)",
        }) do try(text) end
    ),
    // The libraries.
    SCRIPT(
        for _, call in ipairs({
            "('a.b(c(d))e'):find('%b()')", "('a.b'):find('.', 1, true)", "('THE (quick) fox'):find('%f[%l]%a+', -12)",
            "('x = 10, y = x'):match('^(%a) = (%d+).-()%1$')", "('a1 _\\tF'):gsub('[^%s%u]-[a-f%p]?', '<%0>', 3)",
            "('ab'):gsub('(%w)(%g*)', '%2%%%1')", "('a'):find('[a')", "('a'):find('(')", "('a\\0'):find('%c')",
            "('%q %q %q %q'):format('a\\n\\0\\\"', 0.5, math.mininteger, nil)", "('%y'):format(1)",
            "('%-6s|%.2s|%c|%+05d|%o|%X|%i%%'):format('a', 'bcd', 65, 7, 8, 255, 3.0)", "('Ab'):lower():upper():sub(-1, 9)",
            "string.char(('abc'):byte(1, -1)):rep(2, '-'):len()", "string.packsize('!8bhi4lfdc3Xi8')",
            "string.unpack('>!4Bs2xI16fnj=H', string.pack('>!4Bs2xI16fnj=H', 1, 'text', 9, 1.5, 2.5, -1, 3))",
            "string.pack('i1', 300)", "utf8.offset('a\\u{e9}b', 3), utf8.offset('a\\u{e9}b', -2), utf8.len('\\xff')",
            "utf8.codepoint('a\\u{20ac}', 1, -1)", "tonumber('z', 36), tonumber(' 0x10 '), tonumber('1e1'), tonumber('x')",
            "table.remove(table.move({1, 2, 3}, 1, 3, 2), 1), table.insert({1, 2}, 1, 0), table.insert({}, 3)",
            "table.concat({1, {}})", "table.sort({'b', 'a', 'd', 'c', 'a\\0b'})", "next({}, 1)", "rawlen({1}), rawequal(1, 1.0)",
            "rawget(rawset({}, 1.0, 2), 1), getmetatable('').__name, select('\35', 1, 2)", "require('string').len('ab')",
            "math.floor(-2.5), math.ceil(2.5), math.abs(-3), math.abs(-0.5), math.fmod(7, -3), math.fmod(7.5, 2), math.modf(2.75)",
            "math.max(1, 2.5), math.min(3, 2), math.type(1), math.log(8, 2), math.log(100, 10), math.log(1), math.deg(math.rad(0))",
            "math.sin(0), math.cos(0), math.tan(0), math.asin(0), math.acos(1), math.atan(0, 1)",
            "math.randomseed(42), math.random(), math.random(10), math.random(5, 6), math.random(0)",
            "os.date('!%Y-%m-%d', 86400), os.date('!*t', 0).year, os.difftime(5, 3)", "io.write(1, ' ', 2.5, '\\n'), io.type(io.stdout)",
            "xpcall(error, function(e) return e .. '?' end, 'odd')", "load(coroutine.wrap(function() coroutine.yield('return 4') end))()",
            "load(string.dump(show, true), 'stripped', 't')", "load(string.dump(try):sub(1, 60))", "warn('@off'), warn('a', 'b')",
        }) do try("return " .. call) end
    ),
    // Yields across protected calls and metamethods, hooks, weak tables and finalisers.
    SCRIPT(
        local pause = coroutine.yield
        local slow = setmetatable({}, {__add = pause, __lt = pause, __concat = pause, __index = pause, __close = pause})
        local thread = coroutine.create(function()
            local last <close> = slow
            print(pcall(function() local first <close> = slow error(slow + 1 .. slow.x .. slow .. tostring(slow < slow), 0) end))
            return coroutine.isyieldable(), select(2, coroutine.running())
        end)
        while coroutine.status(thread) ~= "dead" do print(show(coroutine.resume(thread, "go"))) end
        print(coroutine.resume(thread))
        thread = coroutine.create(function(a) local b = a pause() end)
        coroutine.resume(thread, 1)
        print(debug.traceback(thread), debug.setlocal(thread, 1, 2, 5), debug.getlocal(thread, 1, 2))
        print(coroutine.close(thread))

        local events = 0
        local function watched(n, ...) if n > 0 then return watched(n - 1, n, ...) end return debug.getlocal(1, -1) end
        debug.sethook(function() events = events + debug.getinfo(2, "nSlutfrL").nups end, "crl", 7)
        watched(20)
        print(show(debug.gethook()), debug.sethook(), events, show(debug.getupvalue(watched, 1)))
        print(select(2, xpcall(string.rep, debug.traceback)))

        for _, mode in ipairs({"incremental", "generational"}) do
            collectgarbage(mode)
            local finalised, kept = 0, {}
            local weak = {setmetatable({}, {__mode = "k"}), setmetatable({}, {__mode = "v"}), setmetatable({}, {__mode = "kv"})}
            for i = 1, 1500 do
                local object = setmetatable({}, {__gc = function() finalised = finalised + 1 end})
                weak[i % 3 + 1][object], weak[2][i] = {object}, object
                kept[i % 50] = coroutine.wrap(function() pause(function() return object end) end)
                kept[i % 50]()
                if i % 200 == 0 then collectgarbage("step") end
            end
            kept = nil
            collectgarbage()
            collectgarbage()
            print(mode, finalised, next(weak[1]), next(weak[2]), collectgarbage("isrunning"))
        end
    ),
};

int main(void) {
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    for (size_t i = 0; i < sizeof scripts / sizeof *scripts; i++) {
        if (luaL_dostring(lua, scripts[i])) {
            fprintf(stderr, "%s\n", lua_tostring(lua, -1));
            return 1;
        }
    }
    lua_close(lua);
    return 0;
}
