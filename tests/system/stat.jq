# For `expect`. $marks holds what the workloads and the test wrote down.
include "helpers";

def ms: . * 1e6;
def marks($mark): $marks | map(select(.mark == $mark));
def mark($name; $mark): marks($mark) | map(select(.name == $name))[0] // error("no \($name) \($mark)");
def noted($mark): mark("test"; $mark).ts;
def tid($name): mark($name; "start").tid;
def pid($name): mark($name; "start").pid;

def began: first.ts;
def ended: map(select(has("sleep_ns"))) | last.ts;
def names: of("thread") | map(.comm) | unique;
def tids: of("thread") | map(.tid) | unique;

def summed:
    if length == 0 then error("no records to sum") else . end
    | . as $rows
    | reduce ("dur_ns", "run_ns", "stolen_ns", "wait_ns", "throttled_ns", "sleep_ns", "blocked_ns",
        "voluntary", "involuntary", "migrations") as $field ({}; .[$field] = ($rows | total(.[$field])));
def records($name): tid($name) as $tid | of("thread") | map(select(.tid == $tid));
def thread($name): records($name) | summed;
def on_cpu: .run_ns + .stolen_ns;
def runnable: on_cpu + .wait_ns + .throttled_ns;

# The scheduler's clock and the monotonic one may differ by this much.
def skew: 2 | ms;
def bracketed($low; $high): between($low - skew; $high + skew);

def about($what): if . == true then . else "\($what): \(.)" end;

# How much a thread's counters grew between two calls of read_kernel.
def kernel($tid; $from; $to):
    [marks($from, $to)[] | select(.tid == $tid)] as [$before, $after]
    | $after | with_entries(select(.value | type == "number") | .value -= $before[.key]);

def agrees_with_kernel:
    marks("after")[].tid as $tid
    | kernel($tid; "before"; "after") as $truth
    | of("thread") | map(select(.tid == $tid)) | last.comm as $comm | summed
    | (.run_ns | near($truth.run_ns; 0.005) | about("\($comm) run")),
      (.wait_ns + .throttled_ns | near($truth.wait_ns; 0.005; 20000) | about("\($comm) wait")),
      (.voluntary | equals($truth.voluntary) | about("\($comm) voluntary")),
      (.involuntary | equals($truth.involuntary) | about("\($comm) involuntary"));
