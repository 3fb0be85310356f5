-- One row per action and audience that can take it. With no sentence, an action is not advised.
create or replace view actions as
select
    split_part(key, '.', 3) as audience,
    split_part(key, '.', 4) as action_name,
    text as action
from wording
where starts_with(key, 'plan.action.');
