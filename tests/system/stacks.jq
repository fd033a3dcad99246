# For the tests of stacks. A chain is the names of a stack's user frames, from the root, joined by ";".

def user_frames: .frames | map(select(.kind != "kernel"));
def chain: user_frames | map(.name) | reverse | join(";");
def stacks: map(select(.type == "stack"));
def through($name): stacks | map(select(any(.frames[]; .name == $name)));
def samples: map(.samples) | add // 0;

# There are enough of these stacks to judge by, and all of them pass.
def all_pass(test):
    (samples | if . >= 10 then true else "only \(.) samples" end),
    (map(select(test | not) | "\(chain[-400:]), cut: \(.cut)") | if . == [] then true else .[0] end);

def all_whole($pattern): all_pass((.cut | not) and (chain | test($pattern)));

# The number that the `paths` and `storm` scenes spell in calls.
def spelt: [.frames[].name | select(. == "zero" or . == "one")]
    | reduce .[] as $bit (0; 2 * . + (if $bit == "one" then 1 else 0 end));
