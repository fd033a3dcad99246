# For `query` and `assert_json`. A comparison gives true, or a sentence with the values in it.

def of($type): map(select(.type == $type));
def total(f): map(f) | add // 0;

def equals($want): if . == $want then true else "\(tojson) is not \($want | tojson)" end;

def between($low; $high):
    if type == "number" and . >= $low and . <= $high then true
    else "\(.) is not between \($low) and \($high)" end;

# Within a fraction of the wanted value, plus a fixed slack.
def near($want; $fraction; $slack):
    (($want | fabs) * $fraction + $slack) as $room | between($want - $room; $want + $room);
def near($want; $fraction): near($want; $fraction; 0);

def states: [.run_ns, .stolen_ns, .wait_ns, .throttled_ns, .sleep_ns, .blocked_ns];

# What holds for every run in JSON that ended well.
def well_formed:
    (first.type | equals("start")), (last.type | equals("end")),
    (map(.ts) | if . == sort then true else "records out of order" end),
    (map(select(has("sleep_ns") and has("dur_ns"))
        | select((states | add) != .dur_ns or (states | min) < 0))[:3] | equals([]));
