# Java workloads. Run one with `java -cp $WORKLOADS/java workloads.NAME`; Lucene's jars are copied
# beside the classes, for `-cp "$WORKLOADS/java:$WORKLOADS/java/*"`.

TEST_PACKAGES += openjdk-17-jdk-headless liblucene8-java binutils

JDK17 = $(firstword $(wildcard /usr/lib/jvm/java-17-openjdk-*))
LUCENE_JAR = $(firstword $(wildcard /usr/share/java/lucene-core-8*.jar))
JAVA_WORKLOADS := $(BUILD)/tests/workloads/java

workloads: $(JAVA_WORKLOADS)/lucene-core.jar $(JAVA_WORKLOADS)/libcallback.so

# The jar is copied last, so it also stands for the classes.
$(JAVA_WORKLOADS)/lucene-core.jar: $(wildcard tests/workloads/java/*.java)
	$(call say,JAVAC,tests/workloads/java)
	$(Q)mkdir -p $(@D)
	$(Q)$(JDK17)/bin/javac -J-XX:TieredStopAtLevel=1 -Xlint:all,-path -cp $(LUCENE_JAR) -d $(@D) $^
	$(Q)cp $(LUCENE_JAR) $@

$(JAVA_WORKLOADS)/libcallback.so: tests/workloads/java/callback.c
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(JNI_FLAGS) $(WARNINGS) -O2 -g -shared -fPIC $< -o $@

JNI_FLAGS = -isystem $(JDK17)/include -isystem $(JDK17)/include/linux
LINT_PACKAGES += openjdk-17-jdk-headless
tidy/tests/workloads/java/callback.c: TIDY_FLAGS += $(JNI_FLAGS)
