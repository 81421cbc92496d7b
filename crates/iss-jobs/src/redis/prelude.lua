-- Comes before each script. Every key begins with KEYS[1], a hash tag:
--   :meta             hash: version, last_id
--   :ids              sorted set of every job's id
--   :job:ID           hash of the job's fields
--   :log:ID:ATTEMPT   string
--   :STATE:QUEUE      sorted set of ids, by `due` (see record.rs), or by id if they are queued
local prefix = KEYS[1]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local cursor = 0
local function text()
  cursor = cursor + 1
  return ARGV[cursor]
end
local function number() return tonumber(text()) end

local function job_key(id) return prefix .. ':job:' .. id end
local function log_key(id, attempt) return prefix .. ':log:' .. id .. ':' .. attempt end
local function set_key(state, queue) return prefix .. ':' .. state .. ':' .. queue end

local function enter(id, queue, state, due)
  redis.call('HSET', job_key(id), 'state', state, 'due', due)
  redis.call('ZADD', set_key(state, queue), state == 'queued' and id or due, id)
end

local function move(id, queue, from, to, due)
  redis.call('ZREM', set_key(from, queue), id)
  enter(id, queue, to, due)
end

local function state_and_queue(id)
  return unpack(redis.call('HMGET', job_key(id), 'state', 'queue'))
end

