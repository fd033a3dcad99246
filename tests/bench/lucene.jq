# Compares the records of `profile` with $jfr, Flight Recorder's samples of the same run.
include "java";

def percent: "\(. * 1000 | round / 10)%";
def pad($width): . + " " * ($width - length);

# From {name, kind, samples} to each "name kind"'s share.
def shares:
    samples as $all
    | reduce .[] as $leaf ({}; .["\($leaf.name) \($leaf.kind)"] += $leaf.samples / $all);

# Flight Recorder samples only a thread that is running Java code or, from JDK 25, one of its stubs.
def in_java: .frames[0] | is_java or .module == "[jvm]";

def leaf_shares: map((.frames | java_frames | first // empty) + {samples}) | shares;

def jfr_leaves:
    $jfr[0].recording.events | map(.values | select(.sampledThread.javaName == "lucene")
        | .stackTrace.frames[0] // empty
        | {name: "\(.method.type.name | gsub("/"; ".")).\(.method.name)", samples: 1,
           kind: {"Inlined": "inlined", "JIT compiled": "jit", "Interpreted": "interpreted"}[.type]});

stacks_of("lucene") as $stacks
| ($stacks | map(select(in_java)) | leaf_shares) as $ours
| jfr_leaves as $leaves
| ($leaves | shares) as $theirs
| ($ours + $theirs | keys | sort_by(-($ours[.] // 0) - ($theirs[.] // 0))[:20]) as $hottest
| (1 / ($leaves | length) + 1 / ($stacks | samples)) as $variance
| "  samples: \($stacks | samples), and \($leaves | length) of JFR's",
  "  reach the thread's entry: \($stacks | share(reaches_entry) * 10000 | round / 100)% (target: 98%)",
  "  in the JVM's C++ or the kernel, where JFR takes none: \($stacks | share(in_java | not) | percent)",
  "  in stubs: \($stacks | share(.frames[0].module == "[jvm]") | percent)",
  "  of the \($hottest | length) hottest, by method and kind, \($hottest | map(select(
      (($ours[.] // 0) - ($theirs[.] // 0) | fabs) <= 3 * (($ours[.] // 0) * $variance | sqrt)))
      | length) agree within three standard errors",
  "  tidemark  JFR",
  ($hottest[:10][]
      | "  \($ours[.] // 0 | percent | pad(10))\($theirs[.] // 0 | percent | pad(7))\(
          ltrimstr("org.apache.lucene."))")
