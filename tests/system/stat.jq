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

# Between two run queues a thread is waiting, though the kernel's counter leaves that out. An
# emulator may pause a CPU just then.
def in_transit: (.migrations + 1) * if $ENV.TIDEMARK_GUEST and .migrations > 0 then 2e7 else 2e4 end;

def agrees_with_kernel:
    marks("after")[].tid as $tid
    | kernel($tid; "before"; "after") as $truth
    | of("thread") | map(select(.tid == $tid)) | last.comm as $comm | summed
    | (.run_ns | near($truth.run_ns; 0.005) | about("\($comm) run")),
      (in_transit as $transit | .wait_ns + .throttled_ns
        | between($truth.wait_ns * 0.995 - 2e4; $truth.wait_ns * 1.005 + $transit) | about("\($comm) wait")),
      (.voluntary | equals($truth.voluntary) | about("\($comm) voluntary")),
      (.involuntary | equals($truth.involuntary) | about("\($comm) involuntary"));
