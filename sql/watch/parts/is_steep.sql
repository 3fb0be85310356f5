-- Whether a hit rate fell by enough to tell someone: by ten points, or by five if that doubles
-- the misses.
create or replace macro is_steep(fall, usual_hit_rate) as
fall >= 0.10 or fall >= greatest(0.05, 1 - usual_hit_rate);
