-- A small star cluster, integrated with vector objects: arithmetic, methods and tables.
math.randomseed(1)

local Vector = {}
Vector.__index = Vector

local function vector(x, y, z)
  return setmetatable({ x = x, y = y, z = z }, Vector)
end

function Vector.__sub(a, b)
  return vector(a.x - b.x, a.y - b.y, a.z - b.z)
end

function Vector:add_scaled(other, factor)
  self.x = self.x + other.x * factor
  self.y = self.y + other.y * factor
  self.z = self.z + other.z * factor
end

function Vector:length()
  return math.sqrt(self.x * self.x + self.y * self.y + self.z * self.z)
end

local STEP, SOFTENING = 1e-4, 0.05
local stars = {}
for index = 1, 40 do
  local position = vector(math.random(), math.random(), math.random())
  stars[index] = { position = position, velocity = vector(0, 0, 0), mass = math.random() }
end

for _ = 1, 1500 do
  for index, star in ipairs(stars) do
    for other_index = index + 1, #stars do
      local other = stars[other_index]
      local offset = other.position - star.position
      local pull = STEP / (offset:length() + SOFTENING) ^ 3
      star.velocity:add_scaled(offset, pull * other.mass)
      other.velocity:add_scaled(offset, -pull * star.mass)
    end
  end
  for _, star in ipairs(stars) do
    star.position:add_scaled(star.velocity, STEP)
  end
end
print(string.format("%.12f", stars[1].position:length()))
