// Runs a script on the name of a file. The corpus's driver comes before this, with its `main` renamed.

#undef main

// It indexes the words of a text, ranks them, compares the commonest, and wraps them into lines.
static const char training[] = SCRIPT(
    local text = assert(io.open(...)):read(100000)
    local Word = {}
    Word.__index = Word
    function Word:note(line) self.count = self.count + 1 self.lines[self.count] = line end
    local words, ranked, line = {}, {}, 0
    for row in text:gmatch("[^\n]+") do
        line = line + 1
        for name in row:lower():gmatch("[%a_][%w_]*") do
            if not words[name] then
                words[name] = setmetatable({name = name, count = 0, lines = {}}, Word)
                table.insert(ranked, words[name])
            end
            words[name]:note(line)
        end
    end
    table.sort(ranked, function(a, b) return a.count > b.count or a.count == b.count and a.name < b.name end)

    local function distance(a, b)
        local above = {}
        for j = 0, b:len() do above[j] = j end
        for i = 1, a:len() do
            local row = {[0] = i}
            for j = 1, b:len() do
                row[j] = math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + (a:byte(i) == b:byte(j) and 0 or 1))
            end
            above = row
        end
        return above[b:len()]
    end
    local likeness = 0.0
    for i = 1, 40 do
        for j = 1, i - 1 do likeness = likeness + ranked[i].count * 0.5 / distance(ranked[i].name, ranked[j].name) end
    end

    local lines, current = {}, ""
    for rank, word in ipairs(ranked) do
        current = current .. ("%d:%s "):format(rank, word.name)
        if current:len() > 72 then lines[rawlen(lines) + 1], current = current, "" end
    end
    return likeness, table.concat(lines, "\n")
);

int main(int count, char **arguments) {
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    if (count < 2 || luaL_loadstring(lua, training)) return 1;
    lua_pushstring(lua, arguments[1]);
    int status = lua_pcall(lua, 1, 0, 0);
    lua_close(lua);
    return status;
}
