-- Counts the words and word pairs of a text: patterns, strings, hash tables and sorting.
local counts = {}
for line in io.lines(arg[1]) do
  local previous
  for word in line:lower():gsub("%p", ""):gmatch("%a+") do
    counts[word] = (counts[word] or 0) + 1
    if previous then
      local pair = previous .. " " .. word
      counts[pair] = (counts[pair] or 0) + 1
    end
    previous = word
  end
end

local frequent = {}
for term, count in pairs(counts) do
  if count > 1 then
    frequent[#frequent + 1] = term
  end
end
table.sort(frequent, function(a, b)
  if counts[a] ~= counts[b] then
    return counts[a] > counts[b]
  end
  return a < b
end)
for _, term in ipairs(frequent) do
  print(string.format("%7d %s", counts[term], term))
end
