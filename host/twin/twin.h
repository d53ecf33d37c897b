/* The compiled twin of the costliest measurements in version 2 of the laws.
 *
 * The reference in host/s2s_host/_laws gives each equation and its paper. A function here names its original,
 * takes the same arguments in the same units, and must agree with it to within rounding.
 * Rows lie one after another, with time running along each. Nothing here allocates or keeps any state.
 */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "constants.h"

#define EACH(i, count) for (int i = 0; i < (count); i++)

/* The measurements, in the order in which imu.c writes them. The host reads their names from the library. */
#define OF_SAMPLES(X) \
    X(frozen_permille) X(gyro_frozen_permille) X(clipped_permille) X(spike_mm_s2) X(step_percent) \
    X(roughness_permille) X(impurity_permille) X(accel_step_mm_s2) X(gyro_step_mrad_s)
#define OF_POINTS(X) \
    X(accel_rms_mm_s2) X(gyro_rms_mrad_s) X(motion_permille) X(bounce_mm_s2) X(pace_permille) \
    X(jerk_p95_m_s3) X(force_error_mm_s2)
#define IN_MOTION(X) \
    X(gravity_error_mm_s2) X(residual_mm_s) X(unexplained_permille) X(negated_percent) X(swapped_percent) \
    X(coupling_permille) X(synchrony_percent) X(tilt_mrad_s) X(sideways_mm_s2) X(vibration_percent) \
    X(off_axis_permille) X(speed_change_permille)

#define AS_FIELD(name) double name;
typedef struct { OF_SAMPLES(AS_FIELD) } OfSamples;
typedef struct { OF_POINTS(AS_FIELD) } OfPoints;
typedef struct { IN_MOTION(AS_FIELD) } InMotion;

enum { RIVALS = 7, SPECTRUM_BINS = SPECTRUM_SIZE / 2 };

bool measure_samples(int count, const double imu[6][count], int stride, int points, bool has_gyro,
                     const int scales[2], OfSamples *found);
void measure_power(int count, const double imu[6][count], int stride, double power[SPECTRUM_BINS]);
void measure_motion(int count, const double points[6][count], double point_hz, OfPoints *found);
void measure_fits(int count, const double points[6][count], double point_hz, double accel_rms_mm_s2,
                  InMotion *found, double gains[RIVALS]);
void measure_coupling(int count, const double points[6][count], InMotion *found);
void measure_limb(int count, const double points[6][count], InMotion *found);

/* maths.py. `fmin` and `fmax` would be calls, since they must also heed NaN, which never comes here. */

static inline double lesser(double a, double b) { return a < b ? a : b; }
static inline double greater(double a, double b) { return a > b ? a : b; }
static inline double square(double value) { return value * value; }

/* In four sums at once, so that each addition need not wait for the last. */
static inline double dot(const double *a, const double *b, int count) {
    double sums[4] = {0};
    int i = 0;
    for (; i + 4 <= count; i += 4) EACH(lane, 4) sums[lane] += a[i + lane] * b[i + lane];
    for (; i < count; i++) sums[0] += a[i] * b[i];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static inline double mean(const double *row, int count) {
    double sums[4] = {0};
    int i = 0;
    for (; i + 4 <= count; i += 4) EACH(lane, 4) sums[lane] += row[i + lane];
    for (; i < count; i++) sums[0] += row[i];
    return ((sums[0] + sums[1]) + (sums[2] + sums[3])) / count;
}

static inline void centre(const double *row, int count, double *centred) {
    double middle = mean(row, count);
    EACH(i, count) centred[i] = row[i] - middle;
}

static inline double norm(const double *values, int count) { return sqrt(dot(values, values, count)); }

/* Of the vector that three rows form. */
static inline double rms(int count, const double rows[3][count]) {
    return sqrt(dot((const double *)rows, (const double *)rows, 3 * count) / count);
}

static inline void length(int count, const double rows[3][count], double *lengths) {
    EACH(i, count) lengths[i] = sqrt(square(rows[0][i]) + square(rows[1][i]) + square(rows[2][i]));
}

static inline void extremes(const double *row, int count, double *low, double *high) {
    double least = row[0], most = row[0];
    EACH(i, count) least = lesser(least, row[i]), most = greater(most, row[i]);
    *low = least, *high = most;
}

/* These three give one, three and four values fewer than they take. */

static inline void steps_of(const double *row, int count, double *steps) {
    EACH(i, count - 1) steps[i] = row[i + 1] - row[i];
}

static inline void fine_detail(const double *row, int count, double *detail) {
    EACH(i, count - 3) detail[i] = row[i + 3] - row[i + 2] - row[i + 1] + row[i];
}

static inline void slope(const double *row, int count, double *slopes) {
    EACH(i, count - 4) slopes[i] = (row[i + 4] - row[i] + 2 * (row[i + 3] - row[i + 1])) / 8;
}

/* Returns how many values it gives. */
static inline int rise(const double *envelope, int count, int gap, double *rises) {
    double smoothed[count - 4];
    EACH(i, count - 4) smoothed[i] = dot(envelope + i, MATHS_SMOOTHING, 5);
    count -= 4 + gap;
    EACH(i, count) rises[i] = smoothed[i + gap] - smoothed[i];
    centre(rises, count, rises);
    return count;
}

/* v1/integrity.py */

typedef struct { int length, longest; } Run;

static inline void extend(Run *run, bool goes_on) {
    run->length = goes_on ? run->length + 1 : 0;
    if (run->length > run->longest) run->longest = run->length;
}

static inline int count_of(double value, const double *row, int count) {
    int found = 0;
    EACH(i, count) found += row[i] == value;
    return found;
}

static inline int pile_up(const double *row, int count, double extreme) {
    int at_extreme = count_of(extreme, row, count);
    if (at_extreme < INTEGRITY_LEAST_PILE || at_extreme == count) return 0;
    double low = INFINITY, high = -INFINITY;
    EACH(i, count) if (row[i] != extreme) low = lesser(low, row[i]), high = greater(high, row[i]);
    return greater(0, at_extreme - 2 * count_of(extreme > high ? high : low, row, count));
}
