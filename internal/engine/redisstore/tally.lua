-- Charges buckets with what another service's counters have gained since they were last seen here.
-- A charge and its receipt are written together, so running this twice charges once.
--
-- KEYS     the buckets, each once, and then each counter's receipt, which holds the highest count
--          seen so far. A call that spans slots has none, and lists them at the end of ARGV instead
-- ARGV     the number of buckets, the number of counters, and 1 for a dry run. Then for each counter:
--          its count, the cost of each hit, the most to charge in all, the end of its
--          window in milliseconds, and take.lua's input before and after the cost
-- returns  for each counter the tokens charged, or -1 if its window has ended

local function take(KEYS, ARGV)
  --[[take.lua]]
end

local HEAD, EACH = 3, 6
local buckets, counters, is_dry_run = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3] == '1'
local spans = #KEYS == 0
local keys = spans and {unpack(ARGV, HEAD + EACH * counters + 1)} or KEYS
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]

local costs, input, receipts = {}, {}, {}
for i = 1, counters do
  local count, weight, most, ends, before, after = unpack(ARGV, HEAD + EACH * (i - 1) + 1, HEAD + EACH * i)
  local receipt = keys[buckets + i]
  -- SCAN may give a counter twice, and then its receipt is not written yet.
  local seen = tonumber(receipts[receipt] and receipts[receipt].count or redis.call('MGET', receipt)[1]) or 0
  if now >= ends * 1000 then -- the receipt has expired with the window, so the whole count would look new
    costs[i] = -1
  elseif tonumber(count) <= seen then
    costs[i] = 0
  else
    costs[i] = math.min(count * weight, tonumber(most)) - math.min(seen * weight, tonumber(most))
    receipts[receipt] = {count = count, ends = ends}
    if costs[i] > 0 then input[#input + 1] = before .. struct.pack('<d', costs[i]) .. after end
  end
end
if is_dry_run then return costs end

if #input > 0 then
  local names = {unpack(keys, 1, buckets)}
  local args = spans and names or {}
  args[#args + 1] = table.concat(input)
  args[#args + 1] = string.format('%.0f', now)
  take(spans and {} or names, args)
end
for name, receipt in pairs(receipts) do
  redis.call('SET', name, receipt.count, 'PXAT', receipt.ends)
end
return costs
