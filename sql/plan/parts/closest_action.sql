-- An action's sentence for the first of the audiences that has one.
create or replace macro closest_action(words, audiences, action_name) as
list_any_value([words['action.' || audience || '.' || action_name] for audience in audiences]);
