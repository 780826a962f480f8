-- Decides a batch of requests: reads each bucket once, and writes it at most once.
-- The arithmetic is package bucket's, operation for operation.
--
-- It has no #!lua line, which Redis 6.2 would not understand; span.go adds one. Even without,
-- it never stops half-way: a replica refuses its first write, and a full server that one or none.
--
-- KEYS     the buckets, each once, all in one Cluster slot. A call that spans
--          slots has none, and lists them at the start of ARGV instead
-- input    the last but one of ARGV: the requests. Each starts with its number of buckets:
--            n > 0   a byte that says whether it is already refused, then n CHARGE records,
--                    of which one for a calendar window is followed by BOUNDS, one for an anchored
--                    window by ANCHOR and BOUNDS, and one of a kind that concerns holds by a HOLDER (holds.lua)
--            0       a run of requests that are each one plain SPEND on a token bucket:
--                    a RUN record, then a byte for each request with its key
-- clock    the last of ARGV: empty, or for tests the time, in place of the server's
-- returns  the time, then for each charge a verdict (0 fits, 1 exceeded, or 2 and the
--          tokens leased) and a summary of its state
--
-- A charge has one of the kinds in pkg/store/kind.go. Its record carries
-- that kind's row of the table there, so none is repeated here.
-- Its last field is the window of an UNDO or a LATE_SPEND, or the lease that another kind asks for.
--
-- Times are microseconds since 1970. A stored value is STATE, then a log's ENTRY records.
local CHARGE = '<HBBBBBBBddddd' -- see read_charge
local RUN, RUN_SIZE = '<Hdddd', 34 -- requests, count, period, capacity, cost
local BOUNDS = '<ddd' -- the ends of three calendar windows around the caller's time
local ANCHOR = '<Bd' -- whether the request has an anchor, and the start of the first of those windows
local STATE, STATE_SIZE = '<ddd', 24 -- at, spent, carry
local ENTRY, ENTRY_SIZE = '<dd', 16 -- at, cost

local TOKEN_BUCKET, FIXED_WINDOW, SLIDING_COUNTER, SLIDING_LOG = 0, 1, 2, 3
local FIRST_REQUEST, CALENDAR, ANCHORED = 1, 2, 3
local REFUND, UNDO = 4, 5 -- the kinds that give tokens back
local NO_DEBT, SHALLOW_DEBT = 0, 1 -- the depths, before DEEP_DEBT
local MAX_SPENT, MAX_COST, HORIZON = 11, 2 ^ 57, 100 * 365 * 86400e6
local EXACT_ENTRIES, SUMMARY_ENTRIES = 1024, 32

local call, pack, read, format = redis.call, struct.pack, struct.unpack, string.format

-- Numbers go to Redis as text in this format. Left to itself, Redis 7.2.4 would
-- write a round one as 1.8e+12, and then refuse it as no integer.
local WHOLE = '%.0f'

local input, clock, now = ARGV[#ARGV - 1], ARGV[#ARGV], nil
if clock ~= '' then
  now = tonumber(clock)
else
  local time = call('TIME')
  now = time[1] * 1e6 + time[2]
end

-- Makes a key live at least until expires, in milliseconds.
local function extend(key, expires)
  if redis.REDIS_VERSION_NUM then -- it came with Redis 7, as did GT
    call('PEXPIREAT', key, format(WHOLE, expires), 'GT')
  elseif now / 1000 + call('PTTL', key) < expires then
    call('PEXPIREAT', key, format(WHOLE, expires))
  end
end

-- Applies one SPEND to a token bucket. Returns the verdict, the new state, and its expiry
-- if it has one. Most traffic is just this, so advance, spend and save (below) are written
-- out for it here, with % in place of floor and ceil. That takes 40% less time.
local function spend_plain(value, count, period, capacity, cost)
  local at, spent, carry, verdict = now, 0, 0, '\1'
  if value and #value >= STATE_SIZE then
    at, spent, carry = read(STATE, value)
    if spent > capacity then spent = capacity end
    if now > at then
      local progress = (now - at) * count + carry
      local earned = progress / period
      earned = earned - earned % 1
      at, spent, carry = now, spent - earned, progress - earned * period
    end
    if spent <= 0 then spent, carry = 0, 0 elseif carry < 0 then carry = 0 end
  end
  if capacity - spent >= cost then verdict, spent = '\0', spent + cost end
  local state = pack(STATE, at, spent, carry)
  if spent == 0 then return verdict, state end
  local wait = (spent * period - carry) / count
  local expires = (at + (wait > HORIZON and HORIZON or wait < 1 and 1 or wait + -wait % 1)) / 1000
  return verdict, state, expires + -expires % 1
end

-- Redis makes a script's tables and functions anew on every call, so simple calls return
-- before the rest is defined. The simplest is a run of one request, which is the usual
-- call at a moderate load and on a Cluster.
if #input == 2 + RUN_SIZE + 1 then
  local key, _, count, period, capacity, cost = KEYS[1], read(RUN, input, 3)
  local verdict, state, expires = spend_plain(call('MGET', key)[1], count, period, capacity, cost)
  if verdict == '\0' then
    call('SET', key, state, 'PXAT', format(WHOLE, expires))
  elseif expires then
    extend(key, expires)
  end
  return pack('<d', now) .. verdict .. state
end

-- The batch.

local floor, ceil, min, max = math.floor, math.ceil, math.min, math.max
-- By key, its value, or false if it has none. No command may span
-- slots, so in a call that does, each value is nil until it is fetched.
local spans = #KEYS == 0
local keys, values = spans and ARGV or KEYS, spans and {} or call('MGET', unpack(KEYS))
-- By key, the new expiry: of a value that has changed, and of one that must only live longer.
local written, extended = {}, {}
local reply, replied = {pack('<d', now)}, 1

local created = {} -- the keys that a run has written ahead of finish

-- Ends a call that spans slots, when one of its keys is not at this node. It leaves nothing written.
local function give_up(failure)
  for _, name in ipairs(created) do call('DEL', name) end
  error({err = 'ELSEWHERE ' .. failure.err})
end

local function fetch(k)
  local found = redis.pcall('MGET', keys[k])
  if found.err then give_up(found) end
  values[k] = found[1]
  return found[1]
end

-- Writes what has changed, and returns the reply.
local function finish()
  local keys, last, text = keys, nil, nil -- most expiries are equal, so the last one's text is used again
  for k, expires in pairs(written) do
    if expires ~= last then last, text = expires, format(WHOLE, expires) end
    if expires > 0 then call('SET', keys[k], values[k], 'PXAT', text) else call('DEL', keys[k]) end
  end
  for k, expires in pairs(extended) do
    extend(keys[k], expires)
  end
  return table.concat(reply)
end

-- Creates keys that expire together. fresh holds their names and values in turn. Redis 8.4 can
-- do that in one command. Asking first keeps a user who may not run it out of the ACL log.
local function create(fresh, expires)
  local size = #fresh
  if size > 2 and (redis.REDIS_VERSION_NUM or 0) >= 0x080400
    and select(2, pcall(redis.acl_check_cmd, 'MSETEX', 1, fresh[1], '')) == true then
    fresh[size + 1], fresh[size + 2] = 'PXAT', expires
    return call('MSETEX', size / 2, unpack(fresh))
  end
  for i = 1, size, 2 do call('SET', fresh[i], fresh[i + 1], 'PXAT', expires) end
end

-- Decides the run at pos, and returns the position after it.
local function take_run(input, pos)
  local requests, count, period, capacity, cost
  requests, count, period, capacity, cost, pos = read(RUN, input, pos)
  local keys, values, written, reply, n = keys, values, written, reply, replied -- locals are faster
  local places = {input:byte(pos, pos + requests - 1)}
  -- Most keys have no value yet, and all of those get the same one.
  local first_state, first_expiry, first_reply
  if cost <= capacity then
    first_state, first_expiry = select(2, spend_plain(false, count, period, capacity, cost))
    first_expiry, first_reply = format(WHOLE, first_expiry), '\0' .. first_state
  end
  local fresh, size, try = {}, 0, redis.pcall
  for i = 1, requests do
    local key = places[i]
    local value = values[key]
    if value == nil and first_state then -- one command fetches the key, or else creates it
      value = try('SET', keys[key], first_state, 'NX', 'GET', 'PXAT', first_expiry) or nil
      if value and value.err then give_up(value) end
      if value then values[key] = value end
    elseif value == nil then
      value = fetch(key)
    end
    n = n + 1
    if value == nil then
      created[#created + 1], reply[n] = keys[key], first_reply
    elseif not value and first_state and not written[key] and not spans then
      values[key], reply[n] = first_state, first_reply
      fresh[size + 1], fresh[size + 2], size = keys[key], first_state, size + 2
    else
      local verdict, state, expires = spend_plain(value, count, period, capacity, cost)
      if verdict == '\0' then
        values[key], written[key] = state, expires
        if extended[key] then extended[key] = nil end
      elseif expires then
        extended[key] = max(expires, extended[key] or 0)
      end
      reply[n] = verdict .. state
    end
  end
  create(fresh, first_expiry)
  replied = n
  return pos + requests
end

-- A batch that holds nothing but runs ends here.
local pos = 1
while pos <= #input and read('<H', input, pos) == 0 do
  pos = take_run(input, pos + 2)
end
if pos > #input then return finish() end

-- Sliding logs. b.log holds the ENTRY records, oldest first.

local function settle_log(b)
  if b.log == '' or b.spent <= 0 then
    b.at, b.spent, b.log = 0, 0, ''
  else
    b.at = read(ENTRY, b.log, #b.log - ENTRY_SIZE + 1)
  end
end

local function pop_newest(b)
  local at, cost = read(ENTRY, b.log, #b.log - ENTRY_SIZE + 1)
  b.log = b.log:sub(1, -ENTRY_SIZE - 1)
  return at, cost
end

local function drop_old(b)
  local pos = 1
  while pos <= #b.log do
    local at, cost, after = read(ENTRY, b.log, pos)
    if at + b.period > now then break end
    b.spent, pos = b.spent - cost, after
  end
  if pos > 1 then b.log = b.log:sub(pos) end
  settle_log(b)
end

local function trim(b)
  local excess, pos, log = b.spent - b.capacity, 1, b.log
  b.spent, b.log = b.capacity, ''
  while pos <= #log do
    local at, cost, after = read(ENTRY, log, pos)
    if cost > excess then
      b.log = pack(ENTRY, at, cost - excess) .. log:sub(after)
      break
    end
    excess, pos = excess - cost, after
  end
  settle_log(b)
end

local function record(b, cost)
  local at, grain = max(now, b.at), 1
  if #b.log >= EXACT_ENTRIES * ENTRY_SIZE then grain = floor(b.period / EXACT_ENTRIES) + 1 end
  b.spent = b.spent + cost
  if b.log ~= '' and floor(at / grain) == floor(b.at / grain) then
    cost = cost + select(2, pop_newest(b))
  end
  b.log = b.log .. pack(ENTRY, at, cost)
  settle_log(b)
end

local function unrecord(b, amount)
  local size, rest = #b.log, ''
  while amount > 0 and size > 0 do
    size = size - ENTRY_SIZE
    local at, cost = read(ENTRY, b.log, size + 1)
    local taken = min(amount, cost)
    amount, b.spent = amount - taken, b.spent - taken
    if cost > taken then rest = pack(ENTRY, at, cost - taken) end
  end
  b.log = b.log:sub(1, size) .. rest
  settle_log(b)
end

-- Returns a count of entries, and the entries.
local function summarize_log(b)
  if #b.log <= SUMMARY_ENTRIES * ENTRY_SIZE then return pack('B', #b.log / ENTRY_SIZE) .. b.log end
  local short, pos, at, cost = max(b.cost, 1) - (b.capacity - b.spent), 1, 0, 0
  repeat
    at, cost, pos = read(ENTRY, b.log, pos)
    short = short - cost
  until short <= 0 or pos > #b.log
  local newest_at, newest_cost = read(ENTRY, b.log, #b.log - ENTRY_SIZE + 1)
  return pack('<Bdddd', 2, at, b.spent - newest_cost, newest_at, newest_cost)
end

-- All algorithms.

-- Returns the end of the window that a request opens now, and for an anchored window its start.
local function window_end(b)
  if b.align == FIRST_REQUEST then return now + b.period end
  if b.align < CALENDAR then return now - now % b.period + b.period end
  -- Outside the bounds, the caller's clock is whole windows ahead or behind.
  local bound = b.align == ANCHORED and now < b.start1 and b.start1 or now >= b.end3 and b.end3
  if bound then
    local start = now - (now - bound) % b.period
    return start + b.period, start
  end
  if now < b.end1 then return b.end1, b.start1 end
  if now < b.end2 then return b.end2, b.end1 end
  return b.end3, b.end2
end

-- Sets b's state from a stored value, as it stands now, and returns its room.
local function advance(b, value)
  local algorithm, capacity, period = b.algorithm, b.capacity, b.period
  local at, spent, carry = 0, 0, 0
  if value and #value >= STATE_SIZE then at, spent, carry = read(STATE, value) end
  if algorithm == SLIDING_LOG then
    b.at, b.spent, b.carry, b.log = at, spent, 0, value and value:sub(STATE_SIZE + 1) or ''
    drop_old(b)
    if b.spent > capacity and b.depth == NO_DEBT then trim(b) end
    return capacity - b.spent
  end

  if spent > capacity and b.depth == NO_DEBT then spent = capacity end
  local overlap = 0
  if algorithm == TOKEN_BUCKET then
    local most = (b.depth == SHALLOW_DEBT and 2 or MAX_SPENT) * capacity
    if spent > most then spent = most end
    if now > at then
      if spent > 0 then
        local progress = (now - at) * b.count + carry
        local earned = floor(progress / period)
        spent, carry = spent - earned, progress - earned * period
      end
      at = now
    end
    if spent <= 0 then spent, carry = 0, 0 elseif carry < 0 then carry = 0 end
  elseif algorithm == FIXED_WINDOW then
    local opens_later = b.align == ANCHORED and b.has_anchor == 1 and select(2, window_end(b)) > carry
    if now >= at or spent == 0 or opens_later then at, spent, carry = window_end(b), 0, 0 end
  else
    if spent == 0 and carry == 0 or now >= at + period then
      at, spent, carry = window_end(b), 0, 0
    elseif now >= at then
      at, spent, carry = at + period, 0, spent
    end
    carry = min(carry, capacity)
    overlap = min(ceil(carry * min(at - now, period) / period), carry)
  end
  b.at, b.spent, b.carry = at, spent, carry
  return capacity - spent - overlap
end

local function spend(b, cost)
  if b.algorithm == SLIDING_LOG then return record(b, min(cost, MAX_SPENT * b.capacity)) end
  if b.align == ANCHORED and b.spent == 0 then b.carry = select(2, window_end(b)) end
  local spent, most = b.spent + cost, b.algorithm == TOKEN_BUCKET and MAX_SPENT * b.capacity or MAX_COST
  b.spent = spent > most and most or spent
end

local function refund(b, amount)
  if b.algorithm == SLIDING_LOG then return unrecord(b, amount) end
  b.spent = b.spent - amount
  if b.spent <= 0 then
    b.spent, b.carry = 0, b.algorithm == SLIDING_COUNTER and max(b.carry + b.spent, 0) or 0
  end
end

-- A LATE_SPEND, as in pkg/store/late.go. Its last field, b.extra, says when it was admitted.

local LATE_SPEND = 6

local function record_late(b, at, cost)
  if #b.log >= EXACT_ENTRIES * ENTRY_SIZE then at = at - at % (floor(b.period / EXACT_ENTRIES) + 1) end
  b.spent = b.spent + cost
  local older = #b.log -- the size of the entries that are not after it
  while older > 0 and read(ENTRY, b.log, older - ENTRY_SIZE + 1) > at do older = older - ENTRY_SIZE end
  local newer = b.log:sub(older + 1)
  if older > 0 then
    local last_at, last_cost = read(ENTRY, b.log, older - ENTRY_SIZE + 1)
    if last_at == at then older, cost = older - ENTRY_SIZE, cost + last_cost end
  end
  b.log = b.log:sub(1, older) .. pack(ENTRY, at, cost) .. newer
  settle_log(b)
end

local function pay_late(b)
  local algorithm, cost, dated = b.algorithm, b.cost, b.extra
  if algorithm == TOKEN_BUCKET then
    cost = cost - floor(max(now - dated, 0) * b.count / b.period)
  elseif algorithm == FIXED_WINDOW then
    if dated <= now then return end
  elseif algorithm == SLIDING_COUNTER then
    if dated == b.at - b.period then b.carry = min(b.carry + cost, b.capacity) end
    if dated <= b.at - b.period then return end
  elseif dated + b.period <= now then
    return
  end
  cost = min(cost, b.capacity - b.spent)
  if cost <= 0 then return end
  if algorithm == SLIDING_LOG then return record_late(b, min(dated, now), cost) end
  if b.align == FIRST_REQUEST and b.spent == 0 then b.at = min(b.at, dated) end
  spend(b, cost)
end

-- Returns when b's key will say nothing, in milliseconds, or 0 if it says nothing now.
local function expiry(b)
  local at = b.at
  if b.spent == 0 then
    if b.carry == 0 then return 0 end
  elseif b.algorithm == TOKEN_BUCKET then
    local wait = ceil((b.spent * b.period - b.carry) / b.count)
    at = at + (wait > HORIZON and HORIZON or wait < 1 and 1 or wait)
  elseif b.algorithm ~= FIXED_WINDOW then
    at = at + b.period
  end
  return ceil(at / 1000)
end

-- Requests of any kind.

local buckets = {} -- of the request in hand; the tables are reused

-- Makes b's state the key's value, and returns its STATE record.
local function save(b)
  local state, expires = pack(STATE, b.at, b.spent, b.carry), expiry(b)
  written[b.key], extended[b.key] = expires, nil
  values[b.key] = expires > 0 and (b.algorithm == SLIDING_LOG and state .. b.log or state)
  return state
end

-- Reads the next CHARGE record into b.
local function read_charge(b)
  b.key, b.algorithm, b.align, b.kind,
    b.paid_if_refused, b.paid_if_exceeded, b.can_refuse, b.depth,
    b.count, b.period, b.capacity, b.cost, b.extra, pos = read(CHARGE, input, pos)
  if b.align == ANCHORED then b.has_anchor, b.start1, pos = read(ANCHOR, input, pos) end
  if b.align >= CALENDAR then b.end1, b.end2, b.end3, pos = read(BOUNDS, input, pos) end
end

-- The first pass over a request gives tokens back, and finds the costs that do not fit.
local function check(b)
  if values[b.key] == nil then fetch(b.key) end
  b.room = advance(b, values[b.key])
  if b.kind == REFUND or b.kind == UNDO then
    b.exceeded = false
    if b.extra == 0 or b.extra == b.at then -- or else the window of the charge has ended
      refund(b, -b.cost)
      save(b)
    end
  elseif b.kind == LATE_SPEND then
    b.exceeded = false
  else
    b.exceeded = b.room < b.cost or b.room < 1
  end
end

-- The second pass takes b's cost if its terms say so. Returns its verdict and its STATE record.
local function pay(b, refused)
  local verdict, due = '\0', not refused or b.paid_if_refused == 1
  if b.exceeded then verdict, due = '\1', b.paid_if_exceeded == 1 end

  if b.cost <= 0 or not due then
    -- After its limit is cut, a bucket that refuses must outlive the expiry that the old limit gave it.
    if b.cost > 0 and b.exceeded and b.spent > 0 and b.algorithm == TOKEN_BUCKET then
      extended[b.key] = max(expiry(b), extended[b.key] or 0)
    end
    return verdict, pack(STATE, b.at, b.spent, b.carry)
  end

  if b.kind == LATE_SPEND then
    pay_late(b)
    return verdict, save(b)
  end

  spend(b, b.cost)
  if b.extra > 0 and not refused and not b.exceeded then
    local lease = min(b.extra, floor((b.room - b.cost) / 16)) -- as bucket.Limit.Spare
    if lease >= 4 * b.cost then
      spend(b, lease)
      verdict = pack('<Bd', 2, lease)
    end
  end
  return verdict, save(b)
end

local HOLD = 7 -- the kinds from this one on concern holds
local holds -- what holds.lua returns, once a charge has needed it

local function check_hold(b)
  if not holds then
    -- Holds are written at once, so give_up must not come after the first.
    for k = 1, spans and #ARGV - 2 or 0 do
      if values[k] == nil then fetch(k) end
    end
    holds = (function(...)
      --[[holds.lua]]
    end)(now, keys, written, extended, advance, spend, refund, save, settle_log, pay)
  end
  pos = holds.check(b, values[b.key], input, pos)
end

while pos <= #input do
  local size = read('<H', input, pos)
  if size == 0 then
    pos = take_run(input, pos + 2)
  else
    local refused = input:byte(pos + 2) == 1
    pos = pos + 3
    for i = 1, size do
      -- A table that is made with all its fields need not grow.
      local b = buckets[i] or {
        key = 0, algorithm = 0, align = 0, kind = 0, paid_if_refused = 0, paid_if_exceeded = 0, can_refuse = 0, depth = 0,
        count = 0, period = 0, capacity = 0, cost = 0, extra = 0, at = 0, spent = 0, carry = 0, room = 0, exceeded = false,
      }
      buckets[i] = b
      read_charge(b)
      if b.kind < HOLD then check(b) else check_hold(b) end
      if b.exceeded and b.can_refuse == 1 then refused = true end
    end
    for i = 1, size do
      local b = buckets[i]
      local verdict, state = (b.kind < HOLD and pay or holds.pay)(b, refused)
      if b.algorithm == SLIDING_LOG then state = state .. summarize_log(b) end
      reply[replied + 1] = verdict
      reply[replied + 2] = b.kind < HOLD and state or state .. holds.result(b)
      replied = replied + 2
    end
  end
end

return finish()
