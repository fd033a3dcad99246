<?xml version="1.0" ?>
<verbosegc xmlns="http://www.ibm.com/j9/verbosegc" version="1">
<exclusive-start id="10" timestamp="2024-05-01T10:00:01.000" intervalms="900.000">
  <response-info timems="0.250" idlems="0.100" threads="3" lastname="main" />
</exclusive-start>
<af-start id="11" timestamp="2024-05-01T10:00:01.000" />
<cycle-start id="12" type="scavenge" contextid="0" timestamp="2024-05-01T10:00:01.000" />
<gc-start id="13" type="scavenge" contextid="12" timestamp="2024-05-01T10:00:01.000">
  <mem-info id="14" free="1000" total="9000" percent="11"><mem type="nursery" free="0" total="10" /></mem-info>
</gc-start>
<gc-op id="15" type="scavenge" timems="7.125" contextid="12" timestamp="2024-05-01T10:00:01.007" />
<gc-end id="16" type="scavenge" contextid="12" durationms="7.300" usertimems="20.000" systemtimems="1.500" timestamp="2024-05-01T10:00:01.007" activeThreads="4">
  <mem-info id="17" free="6000" total="9000" percent="66" />
</gc-end>
<concurrent-start id="18" type="GMP work packet processing" contextid="5" timestamp="2024-05-01T10:00:01.008" />
<exclusive-end id="19" timestamp="2024-05-01T10:00:01.008" durationms="7.750" />

<concurrent-end id="20" type="GMP work packet processing" contextid="5" timestamp="2024-05-01T10:00:01.108" terminationReason="Work target met">
<gc-op id="21" type="mark increment" timems="99.500" contextid="5" timestamp="2024-05-01T10:00:01.108">
  <trace-info scanbytes="4096" />
</gc-op>
</concurrent-end>
<concurrent-start id="22" type="GMP work packet processing" contextid="5" timestamp="2024-05-01T10:00:02.000" />
<concurrent-start id="23" type="scavenge" contextid="6" timestamp="2024-05-01T10:00:02.050" />
<concurrent-end id="24" type="GMP work packet processing" contextid="5" timestamp="2024-05-01T10:00:02.140">
<concurrent-mark-end bytesScanned="4096" reasonForTermination="Termination requested" />
</concurrent-end>
