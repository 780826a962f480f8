-- The kinds of charge that concern holds, as in pkg/store/memory/holds.go and pkg/store/hold.go.
-- This is the body of a function in take.lua, which calls it when it first meets such a charge.
--
-- A bucket's holds are one sorted set: for a concurrent limit the bucket's own key, and for
-- another a second key beside it. All scores are 0, so that members sort by their bytes.
-- A hold is two members, one by which it lapses and one by which it is found:
--
--   entry     stage, deadline, ticket, and an ESTIMATE while there is one to replace
--   receipt   'r', ticket, and the entry without its ticket
--
-- The stage is OPEN, or REPORTED for a hold that is kept so that a repeated report does nothing.
-- The set also has the empty member, so that it cannot vanish during a call. While
-- a slot migrates, a Cluster would fail the next command on a key that has vanished.
local now, keys, written, extended, advance, spend, refund, save, settle_log, pay_plain = ...

local call, pack, read, format = redis.call, struct.pack, struct.unpack, string.format
local floor, ceil, min, max = math.floor, math.ceil, math.min, math.max

local HOLDER = '<Hc12d' -- follows the charge: the key of the holds, the ticket, max_hold
local RESULT = '<dBB' -- follows its state in the reply: net, lapsed, found
local ESTIMATE = '<ddd' -- cost, at, spent
local DEADLINE = '>d' -- in this order of bytes, positive numbers sort by their size
local STATE, ENTRY, ENTRY_SIZE, EXACT_ENTRIES = '<ddd', '<dd', 16, 1024

local TOKEN_BUCKET, SLIDING_COUNTER, SLIDING_LOG, CONCURRENT = 0, 2, 3, 4
local RELEASE, SETTLE, VACATE = 9, 10, 11 -- the kinds that end holds
local OPEN, REPORTED = 'o', 'p'
local FOUND = {[OPEN] = 1, [REPORTED] = 2}
local MOST = {[OPEN] = 100000, [REPORTED] = 10000}
local NO_TICKET = string.rep('\0', 12)
local NEXT_MOMENT = pack(DEADLINE, now + 1) -- the deadlines before it have passed

-- The set.

local swept = {} -- by key, that nothing in it has lapsed

local function receipt_of(entry) return 'r' .. entry:sub(10, 21) .. entry:sub(1, 9) .. entry:sub(22) end

local function remove(b, entry)
  if entry then call('ZREM', keys[b.holds], entry, receipt_of(entry)) end
end

local function lapse(b, entry)
  if entry:sub(1, 1) == OPEN then b.lapsed = b.lapsed + 1 end
  remove(b, entry)
end

local function first_between(b, from, to, most)
  return call('ZRANGE', keys[b.holds], '[' .. from, '(' .. to, 'BYLEX', 'LIMIT', '0', most)
end

-- Removes some of the holds that have lapsed. The bound keeps one call short, and the next call goes on.
local function sweep(b)
  if swept[b.holds] then return end
  swept[b.holds] = true
  for _, stage in ipairs(b.algorithm == CONCURRENT and {OPEN} or {OPEN, REPORTED}) do
    local entries = first_between(b, stage, stage .. NEXT_MOMENT, '64')
    for _, entry in ipairs(entries) do lapse(b, entry) end
    if #entries == 64 then swept[b.holds] = nil end
  end
end

-- Returns the entry of b's ticket, or nil.
local function find(b)
  local receipt = first_between(b, 'r' .. b.ticket, 'r' .. b.ticket .. '\255', '1')[1]
  if not receipt then return nil end
  local entry = receipt:sub(14, 22) .. b.ticket .. receipt:sub(23)
  if read(DEADLINE, entry, 2) > now then return entry end
  lapse(b, entry)
end

local function count_from(b, stage, deadline)
  return call('ZLEXCOUNT', keys[b.holds], '[' .. stage .. deadline, '(' .. stage .. '\255')
end

-- Keeps a hold under b's ticket, if it has one.
local function add(b, stage, estimate)
  if b.ticket == NO_TICKET then return end
  local k, entry = b.holds, stage .. pack(DEADLINE, now + b.max_hold) .. b.ticket .. estimate
  local added = call('ZADD', keys[k], '0', '', '0', entry, '0', receipt_of(entry))
  -- The set outlives its last hold, so that the next request can still count what has lapsed.
  local expires = ceil((now + 2 * b.max_hold) / 1000)
  written[k] = nil
  if added == 3 then
    call('PEXPIREAT', keys[k], format('%.0f', expires))
  else
    extended[k] = max(expires, extended[k] or 0)
  end
  if b.algorithm ~= CONCURRENT and count_from(b, stage, '') > MOST[stage] then
    lapse(b, first_between(b, stage, stage .. '\255', '1')[1])
  end
end

-- Has the set deleted when the call ends, unless a hold is added before that.
local function delete_later(b) written[b.holds], extended[b.holds] = 0, nil end

-- Estimates.

local function lower_entry(b, at, amount)
  local pos = #b.log + 1 -- of the oldest entry that is not before at
  while pos > 1 and read(ENTRY, b.log, pos - ENTRY_SIZE) >= at do pos = pos - ENTRY_SIZE end
  if pos > #b.log then return end
  local recorded_at, cost, after = read(ENTRY, b.log, pos)
  if recorded_at - at > floor(b.period / EXACT_ENTRIES) then return end
  amount = min(amount, cost)
  b.spent = b.spent - amount
  b.log = b.log:sub(1, pos - 1) .. (cost > amount and pack(ENTRY, recorded_at, cost - amount) or '') .. b.log:sub(after)
  settle_log(b)
end

local function give_surplus_back(b, at, spent, surplus)
  if b.algorithm == SLIDING_LOG then
    return lower_entry(b, at, surplus)
  elseif b.algorithm == TOKEN_BUCKET then
    surplus = min(surplus, spent - floor(max(now - at, 0) * b.count / b.period))
  elseif b.algorithm == SLIDING_COUNTER and at == b.at - b.period then
    b.carry = max(b.carry - surplus, 0)
    return
  elseif at ~= b.at then
    return
  end
  surplus = min(surplus, b.spent)
  if surplus > 0 then refund(b, surplus) end
end

-- Puts b's cost in place of an estimate, which may be empty.
local function replace(b, estimate)
  local cost, at, spent, before = 0, 0, 0, b.spent
  if estimate ~= '' then cost, at, spent = read(ESTIMATE, estimate) end
  if b.cost > cost then
    b.net = b.cost - cost
    spend(b, b.net)
  else
    give_surplus_back(b, at, spent, cost - b.cost)
    b.net = b.spent - before
  end
end

-- Charges.

local function report(b)
  local entry, estimate = find(b), ''
  if entry then b.found, estimate = FOUND[entry:sub(1, 1)], entry:sub(22) end
  if b.algorithm == CONCURRENT then
    remove(b, entry)
  elseif b.kind == RELEASE and b.found == FOUND[OPEN] then
    remove(b, entry)
    add(b, REPORTED, estimate)
  elseif b.kind == SETTLE and (not entry or estimate ~= '') then
    replace(b, estimate)
    save(b)
    remove(b, entry)
    add(b, REPORTED, '')
  end
end

-- The first pass applies a report, and sees whether a hold fits. It reads the
-- HOLDER record at pos, and returns the position after it.
local function check(b, value, input, pos)
  b.holds, b.ticket, b.max_hold, pos = read(HOLDER, input, pos)
  b.net, b.lapsed, b.found = 0, 0, 0
  local room = b.algorithm ~= CONCURRENT and advance(b, value)
  -- A look leaves lapsed holds to the next request or report, whose caller counts them.
  if b.kind >= RELEASE or b.cost > 0 then sweep(b) end
  if b.kind == RELEASE or b.kind == SETTLE then
    report(b)
  elseif b.kind == VACATE and call('ZREMRANGEBYLEX', keys[b.holds], '(', '+') > 0 then
    delete_later(b)
  end
  if b.algorithm == CONCURRENT then
    b.at, b.spent, b.carry = 0, count_from(b, OPEN, NEXT_MOMENT), 0
    room = b.capacity - b.spent
    if b.spent == 0 and b.found + b.lapsed > 0 and swept[b.holds] then delete_later(b) end
  end
  b.exceeded = b.kind < RELEASE and (room < b.cost or room < 1)
  return pos
end

-- The second pass takes a hold. Returns the verdict and the STATE record.
local function pay(b, refused)
  if b.exceeded then return pay_plain(b, refused) end
  local due = b.kind < RELEASE and not refused and b.cost > 0 and b.ticket ~= NO_TICKET
  if due and not find(b) then -- a hold that was held up may come after its own report
    if b.algorithm == CONCURRENT then
      b.spent = b.spent + 1
      add(b, OPEN, '')
    else
      spend(b, b.cost)
      save(b)
      add(b, OPEN, pack(ESTIMATE, b.cost, b.at, b.spent))
    end
  end
  return '\0', pack(STATE, b.at, b.spent, b.carry)
end

local function result(b) return pack(RESULT, b.net, b.lapsed, b.found) end

return {check = check, pay = pay, result = result}
