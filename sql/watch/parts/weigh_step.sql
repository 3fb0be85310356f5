-- One step of a walk through a symptom's hours. `held` gathers evidence against the state that
-- holds, as a share of what would prove it wrong. At 1 the state has flipped, after the last hour
-- at which there was no evidence. The symptom is present after an odd number of `flips`.
create or replace macro weigh_step(held, one) as list_transform(
    [held['evidence'] + one['evidence'] * if(len(held['flips']) % 2 = 0, 1, -1)],
    lambda evidence: struct_pack(
        hour := if(evidence > 0 and evidence < 1, held['hour'], one['hour']),
        evidence := if(evidence > 0 and evidence < 1, evidence, 0),
        flips := if(evidence < 1, held['flips'], list_append(held['flips'], held['hour']))
    )
)[1];
