/* The native method of Chains.java, which calls back into Java. */
#include <jni.h>

JNIEXPORT jint JNICALL Java_workloads_Chains_throughNative(JNIEnv *env, jclass class, jint step)
{
    jmethodID method = (*env)->GetStaticMethodID(env, class, "calledBack", "(I)I");

    return (*env)->CallStaticIntMethod(env, class, method, step) + 1;
}
