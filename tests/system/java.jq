# Java frames in `stack` records, for java.bats and the Lucene benchmark.

def is_java: .kind == "jit" or .kind == "interpreted" or (.kind == "inlined" and .module == null);
def java_frames: map(select(is_java));
def names: map(.name);
def samples: map(.samples) | add // 0;
def stacks_of($comm): map(select(.type == "stack" and .comm == $comm));

# Through the JVM's C++ to where the thread began.
def reaches_entry:
    (.cut | not) and (.frames | any(.name | test("^(thread_native_entry|ThreadJavaMain)")));

def share(f): (map(select(f).ns) | add // 0) / (map(.ns) | add);

# Of the stacks that were taken: how many a busy host drops is not the unwinder's doing.
def share_whole: map(select(.frames != [])) | share(reaches_entry);

# The callers of Chains.hold, which is where the workload asks the JVM for its stack.
def callers_of_hold:
    (names | index("workloads.Chains.hold")) as $at
    | if $at then .[$at + 1:] | map({name: (.name | sub("/0x[0-9a-f]+"; "")), line: (.line // 0)})
      else null end;
