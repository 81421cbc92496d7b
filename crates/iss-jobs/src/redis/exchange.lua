-- A worker's round trip. sqlite/exchange.rs is its twin.
local queue, lease, take = text(), number(), number()
local max_interruptions, max_backoff, batch, lapsed = number(), number(), number(), text()
math.randomseed(number())

-- The job, if the lease is still good.
local function running(id, attempt)
  local job = redis.call('HMGET', job_key(id), 'state', 'attempts', 'due', 'cancelling', 'retries', 'backoff')
  if job[1] == 'running' and job[2] == attempt then
    return { lapses = tonumber(job[3]), cancelling = job[4], retries = tonumber(job[5]), backoff = tonumber(job[6]) }
  end
end

local function due(state, by)
  return redis.call('ZRANGEBYSCORE', set_key(state, queue), '-inf', by, 'LIMIT', 0, batch)
end

local function backoff(first, nth)
  local wait = math.max(math.min(first * 2 ^ math.min(nth - 1, 32), max_backoff), first)
  return wait + math.floor(math.random() * wait / 2)
end

local function keep(id, field, value)
  if value then redis.call('HSET', job_key(id), field, value) else redis.call('HDEL', job_key(id), field) end
end

-- Records a report, and says whether its lease was still good.
local function settle(id, attempt, ending, exit_code, error)
  local job = running(id, attempt)
  if not job then return false end
  local state, at = 'failed', now
  local function again(counter, limit)
    local nth = redis.call('HINCRBY', job_key(id), counter, 1)
    if nth <= limit then state, at = 'scheduled', now + backoff(job.backoff, nth) end
  end
  if ending == 'succeeded' then state = 'succeeded'
  elseif job.cancelling then state = 'cancelled'
  elseif ending == 'put back' then state, at = 'queued', 0
  elseif ending == 'failed' then again('failures', job.retries)
  elseif ending == 'interrupted' then again('interruptions', max_interruptions)
  end
  move(id, queue, 'running', state, at)
  keep(id, 'exit_code', exit_code)
  keep(id, 'error', error)
  return true
end

local function renew(id, attempt)
  local job = running(id, attempt)
  if not job then return { 'lost', 0 } end
  local left = job.lapses - now
  if left * 6 <= lease * 5 then
    left = lease
    enter(id, queue, 'running', now + left)
  end
  return { job.cancelling and 'cancelled' or 'held', left }
end

local function prune(state, retention)
  for _, id in ipairs(due(state, now - retention)) do
    for attempt = 1, tonumber(redis.call('HGET', job_key(id), 'attempts') or 0) do
      redis.call('UNLINK', log_key(id, attempt))
    end
    redis.call('UNLINK', job_key(id))
    redis.call('ZREM', set_key(state, queue), id)
    redis.call('ZREM', prefix .. ':ids', id)
  end
end

local function optional() return number() == 1 and text() end

local refused, standings, taken = {}, {}, {}

for _ = 1, number() do
  local id, attempt, offset, bytes = text(), text(), text(), text()
  if running(id, attempt) then redis.call('SETRANGE', log_key(id, attempt), offset, bytes) end
end

-- A full server refuses a script only at its first write, and never a deletion. So it refuses logs,
-- but not the results, renewals and pruning by which it comes to have room again.
redis.call('DEL', prefix .. ':nothing')

for _ = 1, number() do
  local id, attempt = text(), text()
  if not settle(id, attempt, text(), optional(), optional()) then table.insert(refused, { id, attempt }) end
end

local retention = optional()
if retention then
  for held = 1, number() do standings[held] = renew(text(), text()) end
  for _, id in ipairs(due('running', now)) do
    if not settle(id, redis.call('HGET', job_key(id), 'attempts'), 'interrupted', false, lapsed) then
      redis.call('ZREM', set_key('running', queue), id) -- someone has deleted the job
    end
  end
  for _, id in ipairs(due('scheduled', now)) do move(id, queue, 'scheduled', 'queued', 0) end
  for _, state in ipairs({ 'succeeded', 'failed', 'cancelled' }) do prune(state, retention) end
end

local first = redis.call('ZRANGE', set_key('queued', queue), 0, take)
for place = 1, math.min(take, #first) do
  local id = first[place]
  move(id, queue, 'queued', 'running', now + lease)
  redis.call('HSET', job_key(id), 'started', now)
  local attempt = redis.call('HINCRBY', job_key(id), 'attempts', 1)
  taken[place] = { id, attempt, redis.call('HGET', job_key(id), 'payload') or '' }
end

return { refused, standings, taken, redis.call('ZCARD', set_key('queued', queue)) }
