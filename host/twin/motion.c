/* v1/motion.py, v2/limb.py, and `envelope` in v1/heartbeat.py. */
#include "twin.h"

static double jerk_p95(int count, const double accel[3][count], double point_hz) {
    int inner = count - 4;
    double slopes[3][inner], jerks[inner], largest = 0;
    EACH(axis, 3) slope(accel[axis], count, slopes[axis]);
    length(inner, slopes, jerks);
    EACH(taken, 1 + inner * MOTION_JERK_DROPPED_PERCENT / 100) {
        int best = 0;
        EACH(i, inner) if (jerks[i] > jerks[best]) best = i;
        largest = jerks[best], jerks[best] = 0;
    }
    return largest * point_hz;
}

static double rms_of_steps(int count, const double rows[3][count]) {
    double steps[3][count - 1];
    EACH(axis, 3) steps_of(rows[axis], count, steps[axis]);
    return rms(count - 1, steps);
}

void measure_motion(int count, const double points[6][count], double point_hz, OfPoints *found) {
    double varying[6][count], force[count], means[3];
    EACH(axis, 6) centre(points[axis], count, varying[axis]);
    EACH(axis, 3) means[axis] = mean(points[axis], count);
    double accel_rms = rms(count, varying), gyro_rms = rms(count, varying + 3);
    length(count, points, force);
    double least = norm(means, 3) - accel_rms, most = mean(force, count);
    centre(force, count, force);
    *found = (OfPoints){
        .accel_rms_mm_s2 = 1000 * accel_rms,
        .gyro_rms_mrad_s = 1000 * gyro_rms,
        .motion_permille = 1000 * (gyro_rms + accel_rms / MOTION_M_S2_PER_RAD_S),
        .bounce_mm_s2 = 1000 * norm(force, count) / sqrt(count),
        .pace_permille = 1000 * rms_of_steps(count, points) / (accel_rms + MOTION_PACE_FLOOR_M_S2),
        .jerk_p95_m_s3 = jerk_p95(count, points, point_hz),
        .force_error_mm_s2 = 1000 * greater(0, greater(MOTION_GRAVITY_M_S2 - most, least - MOTION_GRAVITY_M_S2)),
    };
}

/* The signs of a limb */

enum { TAPS = sizeof LIMB_SLOW_TAPS / sizeof(double) };
static const double TURN_FLOOR_RAD_S = LIMB_TURN_FLOOR_MRAD_S / 1000.0;

static double across(const double up[3], int count, const double rows[3][count]) {
    double along = 0;
    EACH(i, count) along += square(up[0] * rows[0][i] + up[1] * rows[1][i] + up[2] * rows[2][i]);
    return sqrt(greater(0, square(norm(up, 3) * rms(count, rows)) - along / count));
}

static double off_axis(int count, const double rate[3][count]) {
    double pairs = square(square(rms(count, rate)));
    EACH(a, 3) EACH(b, 3) pairs -= square(dot(rate[a], rate[b], count) / count);
    return sqrt(greater(0, pairs / 2)) / square(rms(count, rate) + TURN_FLOOR_RAD_S);
}

static double speed_change(int count, const double rate[3][count], const double means[3]) {
    int inner = count - 1;
    double sums[3][inner], steps[3][inner], speed[inner], change[inner];
    EACH(axis, 3) {
        EACH(i, inner) sums[axis][i] = rate[axis][i + 1] + rate[axis][i] + 2 * means[axis];
        steps_of(rate[axis], count, steps[axis]);
    }
    length(inner, sums, speed);
    length(inner, steps, change);
    double sizes = (rms(inner, sums) + TURN_FLOOR_RAD_S) * (rms(inner, steps) + TURN_FLOOR_RAD_S);
    return dot(speed, change, inner) / inner / sizes;
}

void measure_limb(int count, const double points[6][count], InMotion *found) {
    int kept = (count - TAPS) / LIMB_SLOW_STRIDE + 1;
    double means[6], up[3], slow[6][kept], weight = TAPS * mean(LIMB_SLOW_TAPS, TAPS);
    EACH(axis, 6) {
        means[axis] = mean(points[axis], count);
        EACH(i, kept)
            slow[axis][i] = dot(points[axis] + LIMB_SLOW_STRIDE * i, LIMB_SLOW_TAPS, TAPS) / weight - means[axis];
    }
    EACH(axis, 3) up[axis] = means[axis] / greater(norm(means, 3), LIMB_LEAST_UP_MM_S2 / 1000.0);
    double sideways = across(up, kept, slow);
    double floor = LIMB_SIDEWAYS_FLOOR_MM_S2 / 1000.0 + rms(kept, slow) / LIMB_SIDEWAYS_LEAK_SHARE;
    found->tilt_mrad_s = 1000 * across(up, kept, slow + 3);
    found->sideways_mm_s2 = 1000 * sideways;
    found->vibration_percent = 100 * rms_of_steps(count, points) / (sideways + floor);
    found->off_axis_permille = 1000 * off_axis(kept, slow + 3);
    found->speed_change_permille = 1000 * speed_change(kept, slow + 3, means + 3);
}

/* The envelope of a resting body's fine vibration. The host calls this. */

void envelope(const double *points, int count, double *scaled) {
    int inner = count - 3, margin = (LIMITS_PULSE_RISE_POINTS + 4) / 2;
    double detail[6][inner], sizes[inner], padded[inner + 2 * margin], *shaking = padded + margin;
    memset(padded, 0, sizeof padded);
    EACH(axis, 6) fine_detail(points + axis * count, count, detail[axis]);
    EACH(is_gyro, 2) {
        length(inner, detail + 3 * is_gyro, sizes);
        double usual = mean(sizes, inner) + (is_gyro ? HEARTBEAT_GYRO_FLOOR_RAD_S : HEARTBEAT_ACCEL_FLOOR_M_S2);
        EACH(i, inner) shaking[i] += sizes[i] / usual;
    }
    centre(shaking, inner, shaking);
    int beats = rise(padded, inner + 2 * margin, LIMITS_PULSE_RISE_POINTS, scaled);
    double gain = sqrt(count) / (norm(scaled, beats) + HEARTBEAT_ENVELOPE_FLOOR);
    EACH(i, count) scaled[i] = i < beats ? gain * scaled[i] : 0;
}
