/* `curves` in v2/lead.py, which draws on v1/lead.py. The host calls the last function here. */
#include "twin.h"

enum { REACH = LIMITS_LEAD_POINTS, LAGS = 2 * REACH + 1 };

/* The mean of |row - rest| between each pair of edges, which may fall inside samples. */
static void rectified_means(const double *row, int count, double rest, const double *edges, int points, double *means) {
    double total = 0, before = 0;
    int summed = 0;
    EACH(edge, points + 1) {
        int whole = lesser((int)edges[edge], count - 1);
        for (; summed <= whole; summed++) total += fabs(row[summed] - rest);
        double integral = total + fabs(row[whole] - rest) * (edges[edge] - whole - 1);
        if (edge) means[edge - 1] = (integral - before) / greater(edges[edge] - edges[edge - 1], MATHS_LEAST_WIDTH);
        before = integral;
    }
}

static void find_activity(const double *rows, int channels, int count, bool is_envelope, const double *edges,
                          int points, double *activity) {
    memset(activity, 0, points * sizeof *activity);
    EACH(channel, channels) {
        const double *row = rows + (long)channel * count;
        double low, high, means[points];
        extremes(row, count, &low, &high);
        if (low == high) continue;
        rectified_means(row, count, is_envelope ? low : mean(row, count), edges, points, means);
        double scale = mean(means, points) + (high - low) / LEAD_RANGE_SHARE;
        EACH(i, points) activity[i] += means[i] / scale / channels;
    }
}

static void normalise(double *row, int count, double floor, double leak) {
    double size = norm(row, count) + floor * sqrt(count) + leak;
    EACH(i, count) row[i] /= size;
}

static int onsets(double *envelope, int count, double floor, double whole) {
    count = rise(envelope, count, LIMITS_LEAD_RISE_POINTS, envelope);
    normalise(envelope, count, floor, whole / LEAD_FLOOR_SHARE);
    return count;
}

static void correlate(const double *motion, const double *muscle, int count, double curve[LAGS]) {
    for (int lag = 0; lag <= REACH; lag++) {
        curve[REACH + lag] = dot(motion + lag, muscle, count - lag);
        curve[REACH - lag] = dot(motion, muscle + lag, count - lag);
    }
}

/* Returns the norm of the acceleration about its mean. */
static double find_linear(int count, const double accel[3][count], const double *quiet, double *linear) {
    double rows[3][count];
    EACH(axis, 3) {
        double at_rest = dot(accel[axis], quiet, count) / (count * mean(quiet, count));
        EACH(i, count) rows[axis][i] = accel[axis][i] - at_rest;
    }
    length(count, rows, linear);
    EACH(axis, 3) centre(accel[axis], count, rows[axis]);
    return rms(count, rows) * sqrt(count);
}

/* Returns the norm of the angular acceleration. `busy` and `angular` leave out two points at each end. */
static double find_angular(int count, const double rate[3][count], const double *busy, double *angular) {
    int inner = count - 4;
    double change[3][inner], weight = inner * mean(busy, inner);
    EACH(axis, 3) slope(rate[axis], count, change[axis]);
    length(inner, change, angular);
    double floor = inner * mean(angular, inner) / LEAD_SIDE_SHARE + LEAD_ANGULAR_FLOOR_RAD_S;
    double size = dot(angular, busy, inner) / weight + floor;
    EACH(axis, 3) {
        double side = dot(change[axis], busy, inner) / weight / size;
        EACH(i, inner) angular[i] += side * change[axis][i];
    }
    return rms(inner, change) * sqrt(inner);
}

static void onset_curves(int count, const double points[6][count], const double *activity, double curves[2][LAGS]) {
    double quiet[count], busy[count], muscle[count], linear[count], angular[count];
    double usual = mean(activity, count), least = usual / LEAD_WEIGHT_SHARE + LEAD_WEIGHT_FLOOR;
    EACH(i, count) quiet[i] = greater(usual - activity[i], 0) + least, busy[i] = greater(activity[i] - usual, 0) + least;
    int inner = count - 4;
    memcpy(muscle, activity + 2, inner * sizeof *muscle);
    int kept = onsets(muscle, inner, LEAD_MUSCLE_FLOOR, 0);
    onsets(linear + 2, inner, LEAD_LINEAR_FLOOR_M_S2, find_linear(count, points, quiet, linear));
    onsets(angular, inner, LEAD_ANGULAR_FLOOR_RAD_S, find_angular(count, points + 3, busy + 2, angular));
    correlate(linear + 2, muscle, kept, curves[0]);
    correlate(angular, muscle, kept, curves[1]);
}

static void ripple_curves(int count, const double rows[3][count], double floor, const double *activity,
                          double curves[3][LAGS]) {
    double compressed[count], muscle[count - 3], motion[count - 3];
    EACH(i, count) compressed[i] = activity[i] / (activity[i] + 1);
    fine_detail(compressed, count, muscle);
    normalise(muscle, count - 3, RIPPLE_ACTIVITY_FLOOR, 0);
    EACH(axis, 3) {
        fine_detail(rows[axis], count, motion);
        normalise(motion, count - 3, floor, 0);
        correlate(motion, muscle, count - 3, curves[axis]);
    }
}

void curves(const double *emg, int channels, int samples, bool is_envelope, const double *edges, const double *points,
            int count, bool has_gyro, double found[5][LAGS]) {
    const double(*rows)[count] = (const void *)points;
    double activity[count], floor = has_gyro ? RIPPLE_GYRO_FLOOR_RAD_S : RIPPLE_ACCEL_FLOOR_M_S2;
    find_activity(emg, channels, samples, is_envelope, edges, count, activity);
    onset_curves(count, rows, activity, found);
    ripple_curves(count, rows + 3 * has_gyro, floor, activity, found + 2);
}
