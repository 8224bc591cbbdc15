-- This stands before each of the gate's scripts, joined into one line so that errors keep their line
-- numbers. It hides the global `redis` behind one that keeps the script in its own database and on
-- the virtual clock. Commands that come straight from a client and are named here run through it too.
--
-- The proxy adds two arguments to each script: the Unix time as the gate sees it, and the time that
-- has passed since the reset, both in milliseconds.
local redis = (function(real)
  local passed = tonumber(table.remove(ARGV))
  local now = tonumber(table.remove(ARGV))

  -- Real time must never expire a key. So a key that is to last until N milliseconds have passed gets
  -- a real time to live of N hours, which also lets N be read back. N is capped to keep that in range.
  local hour, latest = 3600000, 2e12

  local function digits(number) return string.format('%.0f', number) end
  local function refuse(what) return real.error_reply('FENCESIM ' .. what) end

  -- lifetime returns the real milliseconds for an amount of some unit, which counts from now or, if it
  -- is a moment, from 1970. What is no number is left for the server to reject.
  local function lifetime(amount, unit, isMoment)
    if not tonumber(amount) then return amount end
    local left = amount * unit - (isMoment and now or 0)
    if left <= 0 then return digits(left) end
    -- A span that was worked out from the clock lacks some of its ticks, which must not show.
    if left > 900 and (isMoment or left % 100 ~= 0) then left = math.ceil(left / 1000) * 1000 end
    return digits(math.min(passed + left, latest) * hour)
  end

  local function expire(unit, isMoment)
    return function(call, c)
      if #c < 3 then return call(unpack(c)) end
      return call('PEXPIRE', c[2], lifetime(c[3], unit, isMoment), unpack(c, 4))
    end
  end

  local function setFor(unit)
    return function(call, c)
      if #c < 3 then return call(unpack(c)) end
      return call('PSETEX', c[2], lifetime(c[3], unit), unpack(c, 4))
    end
  end

  -- withOptions handles EX, PX, EXAT and PXAT, which may stand from some place on.
  local function withOptions(first)
    return function(call, c)
      for i = first, #c - 1 do
        local option = string.upper(c[i])
        if option == 'EX' or option == 'PX' or option == 'EXAT' or option == 'PXAT' then
          local isMoment = #option == 4
          local left = lifetime(c[i + 1], option:sub(1, 1) == 'E' and 1000 or 1, isMoment)
          -- A moment that is past stays as it is, for the server deletes the key at once.
          if not isMoment or (tonumber(left) or 0) > 0 then
            c[i] = 'PX'
            c[i + 1] = left
          end
        end
      end
      return call(unpack(c))
    end
  end

  local function timeLeft(unit, isMoment)
    return function(call, c)
      local left = call('PTTL', unpack(c, 2))
      if type(left) ~= 'number' or left < 0 then return left end
      left = math.ceil(left / hour) - passed + (isMoment and now or 0)
      return math.floor(left / unit + 0.5)
    end
  end

  -- addEntry gives a stream's entry its id by our clock. The id follows the options and their values.
  local function addEntry(call, c)
    for i = 3, #c do
      if c[i] == '*' then
        local info, last = real.pcall('XINFO', 'STREAM', c[2]), 0
        for k = 1, #info, 2 do
          if info[k] == 'last-generated-id' then last = tonumber(info[k + 1]:match('%d+')) end
        end
        c[i] = digits(math.max(now, last)) .. '-*'
      end
      local isValue = ('MAXLEN MINID LIMIT = ~'):find(tostring(c[i - 1]):upper(), 1, true) and i > 3
      if not isValue and tostring(c[i]):match('^%d') then break end
    end
    return call(unpack(c))
  end

  local function refused(what)
    return function(call, c)
      if call == real.call then error(refuse(string.upper(c[1]) .. what)) end
      return refuse(string.upper(c[1]) .. what)
    end
  end
  local elsewhere = refused(', which reaches beyond the one database that the gate has')
  local offTheClock = refused(', which sets a time to live in a way that cannot be followed')

  local special = {}
  special.EXPIRE = expire(1000)
  special.PEXPIRE = expire(1)
  special.EXPIREAT = expire(1000, true)
  special.PEXPIREAT = expire(1, true)
  special.SETEX = setFor(1000)
  special.PSETEX = setFor(1)
  special.SET = withOptions(4)
  special.GETEX = withOptions(3)
  special.TTL = timeLeft(1000)
  special.PTTL = timeLeft(1)
  special.EXPIRETIME = timeLeft(1000, true)
  special.PEXPIRETIME = timeLeft(1, true)
  special.TIME = function() return { digits(math.floor(now / 1000)), digits(now % 1000 * 1000) } end
  special.XADD = addEntry
  special.RESTORE = function(call, c) return tonumber(c[3]) == 0 and call(unpack(c)) or offTheClock(call, c) end
  special.HEXPIRE = offTheClock
  special.HPEXPIRE = offTheClock
  special.HEXPIREAT = offTheClock
  special.HPEXPIREAT = offTheClock
  special.HSETEX = offTheClock
  special.HGETEX = offTheClock
  special.MSETEX = offTheClock
  special.FLUSHALL = function(call) return call('FLUSHDB') end
  -- No client of the gate can subscribe, and no other client may hear it.
  special.PUBLISH = function() return 0 end
  special.SPUBLISH = special.PUBLISH
  special.COPY = function(call, c) return #c > 4 and elsewhere(call, c) or call(unpack(c)) end
  special.SELECT = elsewhere
  special.SWAPDB = elsewhere
  special.MOVE = elsewhere
  special.MIGRATE = elsewhere

  local function guarded(call)
    return function(name, ...)
      local handle = special[string.upper(name or '')]
      if handle then return handle(call, { name, ... }) end
      return call(name, ...)
    end
  end
  return setmetatable({ call = guarded(real.call), pcall = guarded(real.pcall) }, { __index = real })
end)(redis)
local server = redis;
