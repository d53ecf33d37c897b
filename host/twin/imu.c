/* What the host calls for an IMU's window: the twins of `always` and `in_motion` in v2/measure.py. */
#include "twin.h"

#define AS_WORD(name) #name " "
const char *names(void) { return OF_SAMPLES(AS_WORD) OF_POINTS(AS_WORD) "| " IN_MOTION(AS_WORD); }

typedef struct {
    OfSamples of_samples;
    OfPoints of_points;
    double is_plain; /* 0 if an axis may have a fault, and then `of_samples` is left to the reference */
    double power[SPECTRUM_BINS];
} Always;

void imu(const double *samples, int count, int stride, const double *points, int point_count, double point_hz,
         bool has_gyro, int accel_scale, int gyro_scale, Always *found) {
    const int scales[2] = {accel_scale, gyro_scale};
    const double(*rows)[count] = (const void *)samples;
    found->is_plain = measure_samples(count, rows, stride, point_count, has_gyro, scales, &found->of_samples);
    measure_power(count, rows, stride, found->power);
    measure_motion(point_count, (const void *)points, point_hz, &found->of_points);
}

typedef struct {
    InMotion values;
    double gains[RIVALS];
} Moving;

void moving(const double *points, int count, double point_hz, double accel_rms_mm_s2, Moving *found) {
    measure_fits(count, (const void *)points, point_hz, accel_rms_mm_s2, &found->values, found->gains);
    measure_coupling(count, (const void *)points, &found->values);
    measure_limb(count, (const void *)points, &found->values);
}
