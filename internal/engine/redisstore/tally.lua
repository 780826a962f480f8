-- Charges a bucket with what another service's counter has gained since it was last seen here.
-- The charge and the receipt are written together, so running this twice charges once.
--
-- KEYS     the bucket, and the receipt, which holds the highest count seen so far
-- ARGV     the count, the cost of each hit, the most to charge in all, and the end of the counter's
--          window in milliseconds; take.lua's input before and after the cost; and 1 for a dry run
-- returns  the tokens charged, or -1 if the window has ended

local function take(KEYS, ARGV)
  --[[take.lua]]
end

local count, weight, most, ends = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4]

-- The receipt expires with the window. After that, the whole count would look new.
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
if now >= ends * 1000 then return -1 end

local seen = tonumber(redis.call('MGET', KEYS[2])[1]) or 0
if count <= seen then return 0 end

local cost = math.min(count * weight, most) - math.min(seen * weight, most)
if ARGV[7] == '1' then return cost end
if cost > 0 then
  take({KEYS[1]}, {ARGV[5] .. struct.pack('<d', cost) .. ARGV[6], string.format('%.0f', now)})
end
redis.call('SET', KEYS[2], ARGV[1], 'PXAT', ends)
return cost
