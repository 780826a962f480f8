-- The control store's operations. ARGV[1] names one, and the rest are its arguments.
-- Each returns a list of strings; a write returns an empty one unless it was turned down.
local state, audit, reports, report_expiries, versions, version_order, log, log_readers, wholes, whole_order, recording, recorded = unpack(KEYS)
local operations = {}
-- No operation has more named arguments. Lua cannot unpack as many as may follow them.
local max_named = 8

-- Numbers go to Redis as text, because Redis 7.2.4 would write a round one as 1.8e+12.
local function whole(number)
  return string.format('%.0f', number)
end

local function now_ms()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- pairs_of lists the fields that the hash has, each followed by its value.
local function pairs_of(hash, fields)
  local found = {}
  for _, field in ipairs(fields) do
    local value = redis.call('HMGET', hash, field)[1]
    if value then
      table.insert(found, field)
      table.insert(found, value)
    end
  end
  return found
end

-- keep_whole stores the whole of an abridged record, and drops the oldest ones that no longer fit.
-- Each is scored by the bytes that were written before it, so a difference of scores is a size.
local function keep_whole(id, text, most, room)
  local start = redis.call('HMGET', wholes, 'written')[1] or '0'
  local written = start + #text
  redis.call('HSET', wholes, id, text, 'written', whole(written))
  redis.call('ZADD', whole_order, start, id)
  while true do
    local oldest, its_start = unpack(redis.call('ZRANGE', whole_order, '0', '0', 'WITHSCORES'))
    if not oldest or written - its_start <= tonumber(room) and redis.call('ZCARD', whole_order) <= tonumber(most) then
      return
    end
    redis.call('HDEL', wholes, oldest)
    redis.call('ZREMRANGEBYSCORE', whole_order, '-inf', its_start)
  end
end

function operations.record(record, most, id, whole_record, room)
  redis.call('LPUSH', audit, record)
  redis.call('LTRIM', audit, '0', whole(most - 1))
  if whole_record ~= '' then
    keep_whole(id, whole_record, most, room)
  end
  return {}
end

function operations.records(first, last)
  return redis.call('LRANGE', audit, first, last)
end

-- count_records bisects, because LLEN is not among the rights that Weir asks for.
function operations.count_records(most)
  local low, high = 0, tonumber(most)
  while low < high do
    local middle = math.floor((low + high) / 2)
    if redis.call('LRANGE', audit, whole(middle), whole(middle))[1] then
      low = middle + 1
    else
      high = middle
    end
  end
  return {whole(low)}
end

-- whole_records takes any number of ids.
function operations.whole_records()
  return pairs_of(wholes, {unpack(ARGV, 2)})
end

-- read returns the stamp of the older release's document, and then rows of the log.
function operations.read(from, limit)
  local reply = redis.call('ZRANGE', log, from, '+inf', 'BYSCORE', 'LIMIT', '0', limit)
  table.insert(reply, 1, redis.call('HMGET', state, 'stamp')[1] or '')
  return reply
end

-- append's named arguments are followed by the rows to add, and then by the positions to drop.
function operations.append(last, channel, row_count, record, most_records, id, whole_record, room)
  if (redis.call('ZRANGE', log, '-1', '-1')[1] or '') ~= last then
    return {'conflict'}
  end
  -- Redis undoes nothing, so a missing right must show before the first write. Redis 6.2 cannot tell.
  local allowed = redis.acl_check_cmd
  if allowed and not (allowed('ZADD', log, '0', '') and allowed('ZREMRANGEBYSCORE', log, '0', '0')
      and allowed('LPUSH', audit, '') and allowed('LTRIM', audit, '0', '0')
      and (whole_record == '' or allowed('HSET', wholes, '', '') and allowed('HDEL', wholes, '') and allowed('ZCARD', whole_order))) then
    return redis.error_reply('NOPERM a change needs ZADD, ZREMRANGEBYSCORE, LPUSH and LTRIM, and a large one HSET, HDEL and ZCARD')
  end
  local first_drop = max_named + 2 + row_count
  for i = max_named + 2, first_drop - 1 do
    redis.call('ZADD', log, string.match(ARGV[i], '^%d+'), ARGV[i])
  end
  for i = first_drop, #ARGV do
    redis.call('ZREMRANGEBYSCORE', log, ARGV[i], ARGV[i])
  end
  if record ~= '' then
    operations.record(record, most_records, id, whole_record, room)
  end
  redis.pcall('PUBLISH', channel, '') -- without it, the poll finds the change
  return {}
end

-- swap replaces the older release's document.
function operations.swap(old, stamp, document, channel)
  if (redis.call('HMGET', state, 'stamp')[1] or '') ~= old then
    return {'conflict'}
  end
  redis.call('HSET', state, 'stamp', stamp, 'document', document)
  redis.pcall('PUBLISH', channel, stamp)
  return {}
end

-- older lists the replicas that report, but not as readers of the log.
function operations.older()
  local after_now, reads_log, older = whole(now_ms() + 1), {}, {}
  for _, replica in ipairs(redis.call('ZRANGE', log_readers, after_now, '+inf', 'BYSCORE')) do
    reads_log[replica] = true
  end
  for _, replica in ipairs(redis.call('ZRANGE', report_expiries, after_now, '+inf', 'BYSCORE')) do
    if not reads_log[replica] then
      table.insert(older, replica)
    end
  end
  return older
end

function operations.report(replica, data, lifetime_ms, most)
  local now = now_ms()
  for _, gone in ipairs(redis.call('ZRANGE', report_expiries, '-inf', whole(now), 'BYSCORE')) do
    redis.call('HDEL', reports, gone)
  end
  redis.call('ZREMRANGEBYSCORE', report_expiries, '-inf', whole(now))
  if redis.call('ZCARD', report_expiries) >= tonumber(most) and not redis.call('HMGET', reports, replica)[1] then
    return {'full'}
  end
  redis.call('ZADD', report_expiries, whole(now + lifetime_ms), replica)
  redis.call('ZREMRANGEBYSCORE', log_readers, '-inf', whole(now))
  redis.call('ZADD', log_readers, whole(now + lifetime_ms), replica)
  redis.call('HSET', reports, replica, data)
  local last = redis.call('ZRANGE', report_expiries, '-1', '-1', 'WITHSCORES')[2]
  redis.call('PEXPIREAT', reports, whole(tonumber(last)))
  redis.call('PEXPIREAT', log_readers, whole(tonumber(last)))
  redis.call('PEXPIREAT', report_expiries, whole(tonumber(last)))
  return {}
end

function operations.reports()
  return pairs_of(reports, redis.call('ZRANGE', report_expiries, whole(now_ms() + 1), '+inf', 'BYSCORE'))
end

function operations.version(hash, data, most)
  redis.call('LREM', version_order, '0', hash)
  redis.call('LPUSH', version_order, hash)
  redis.call('HSET', versions, hash, data)
  for _, old in ipairs(redis.call('LRANGE', version_order, most, '-1')) do
    redis.call('HDEL', versions, old)
  end
  redis.call('LTRIM', version_order, '0', whole(most - 1))
  return {}
end

function operations.versions()
  return pairs_of(versions, redis.call('LRANGE', version_order, '0', '-1'))
end

function operations.post_order(id, order, life_ms, channel)
  local held = redis.call('HMGET', recording, 'id')[1]
  if held and held ~= id then
    return {'busy'}
  elseif not held then
    redis.call('DEL', recorded)
  end
  local expires = whole(now_ms() + life_ms)
  redis.call('HSET', recording, 'id', id, 'order', order, 'expires', expires)
  redis.call('PEXPIREAT', recording, expires)
  redis.call('PEXPIREAT', recorded, expires)
  if channel ~= '' then
    redis.pcall('PUBLISH', channel, '') -- without it, the poll finds the order
  end
  return {}
end

function operations.order()
  return {redis.call('HMGET', recording, 'order')[1] or nil}
end

function operations.withdraw_order(id)
  if redis.call('HMGET', recording, 'id')[1] == id then
    redis.call('DEL', recording, recorded)
  end
  return {}
end

function operations.put_chunk(id, chunk, room)
  local held, bytes, expires = unpack(redis.call('HMGET', recording, 'id', 'bytes', 'expires'))
  bytes = tonumber(bytes) or 0
  if held ~= id or bytes >= tonumber(room) then
    return {'full'}
  end
  redis.call('LPUSH', recorded, chunk)
  redis.call('PEXPIREAT', recorded, expires)
  redis.call('HSET', recording, 'bytes', whole(bytes + #chunk))
  return {}
end

function operations.take_chunks(id)
  if redis.call('HMGET', recording, 'id')[1] ~= id then
    return {}
  end
  local chunks = redis.call('LRANGE', recorded, '0', '-1')
  redis.call('DEL', recorded)
  redis.call('HDEL', recording, 'bytes')
  return chunks
end

return operations[ARGV[1]](unpack(ARGV, 2, max_named + 1))
