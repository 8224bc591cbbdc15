-- Returns the whole database twice: as facts, each a list of words, and as the key, PTTL and DUMP of
-- each value. Where the order of a value's parts means nothing, each part is a fact of its own, so that
-- renaming them cannot disturb an order.
local facts, saved = {}, {}
local function add(...) facts[#facts + 1] = { ... } end

local function addPairs(kind, key, flat)
  for i = 1, #flat, 2 do add(kind, key, flat[i], flat[i + 1]) end
end

local function named(flat)
  local fields = {}
  for i = 1, #flat, 2 do fields[flat[i]] = flat[i + 1] end
  return fields
end

local readers = {}
function readers.string(key) add('string', key, redis.call('GET', key)) end
function readers.list(key) add('list', key, redis.call('LRANGE', key, 0, -1)) end
function readers.hash(key) addPairs('hash', key, redis.call('HGETALL', key)) end

function readers.set(key)
  for _, member in ipairs(redis.call('SMEMBERS', key)) do add('set', key, member) end
end

function readers.zset(key) addPairs('zset', key, redis.call('ZRANGE', key, 0, -1, 'WITHSCORES')) end

-- Of a stream's groups, only the idle times are left out, which real time changes.
function readers.stream(key)
  add('stream', key, redis.call('XRANGE', key, '-', '+'), named(redis.call('XINFO', 'STREAM', key))['last-generated-id'])
  for _, flat in ipairs(redis.call('XINFO', 'GROUPS', key)) do
    local group = named(flat)
    add('group', key, group.name, group['last-delivered-id'])
    for _, consumer in ipairs(redis.call('XINFO', 'CONSUMERS', key, group.name)) do
      add('consumer', key, group.name, named(consumer).name)
    end
    for _, entry in ipairs(redis.call('XPENDING', key, group.name, '-', '+', group.pending + 1)) do
      add('pending', key, group.name, entry[1], entry[2], entry[4])
    end
  end
end

for _, key in ipairs(redis.call('KEYS', '*')) do
  local kind = redis.call('TYPE', key).ok
  local value = redis.call('DUMP', key)
  saved[#saved + 1] = { key, redis.call('PTTL', key), value }
  if readers[kind] then
    readers[kind](key)
  else -- This is the type of a module, such as JSON.
    add(kind, key, value)
  end
end
return { facts, saved }
