-- Makes the interpreter call very many of its own short functions. The argument sets the length.
local scale = tonumber(arg[1])

local function fibonacci(n)
  if n < 2 then return n end
  return fibonacci(n - 1) + fibonacci(n - 2)
end

local sum = 0
for _ = 1, scale do
  local words = {}
  for i = 1, 6000 do words[i] = string.format("%x", i * 2654435761 % 1000003) end
  table.sort(words)
  sum = sum + fibonacci(22) + #table.concat(words):gsub("%d+", string.reverse)
end
print(sum)
